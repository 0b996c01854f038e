"""The advice compiler."""
