"""The advice alone, with no learning."""
