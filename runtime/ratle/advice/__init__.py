"""Linking a delta to an agent's advice, and laying the result out as arrays for the back ends."""
