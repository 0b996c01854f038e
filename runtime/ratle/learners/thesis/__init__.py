"""Connectionist Q-learning, as in Maclin's thesis."""
