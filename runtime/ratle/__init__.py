"""Agents that take advice, and the simulators of the thesis."""

from typing import TYPE_CHECKING, Any

import ratle.simulators  # noqa: F401  (registers the `ratle/` environments)
from ratle.errors import CheckpointError, RunError, SettingError, TaskError
from ratle_ir import DeltaError, RatleError

if TYPE_CHECKING:
    from ratle.agent import Agent

__all__ = ["Agent", "CheckpointError", "DeltaError", "RatleError", "RunError", "SettingError", "TaskError"]


def __getattr__(name: str) -> Any:
    """Import numba only for those who want an agent."""
    if name == "Agent":
        from ratle.agent import Agent

        return Agent
    raise AttributeError(f"module 'ratle' has no attribute {name!r}")
