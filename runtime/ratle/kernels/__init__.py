"""What all compiled code shares: how it is compiled, vector instructions, and random numbers."""
