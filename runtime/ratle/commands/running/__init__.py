"""The parts of `ratle-run`. `main` has them in order."""
