"""Environments as an agent sees them: how they are made, their spaces and their masks."""
