"""Compiled code: the network, and each learner's step."""
