"""Soar's reinforcement learning: Q is the sum of the matching rules' values."""
