"""Agents that take advice, and the simulators of the thesis."""

import ratle.simulators  # noqa: F401  (registers the `ratle/` environments)
