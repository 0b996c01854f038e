"""The parts of `ratle-run`. `conduct` has them in order."""
