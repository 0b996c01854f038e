"""Measurements of RATLE beside its peers."""
