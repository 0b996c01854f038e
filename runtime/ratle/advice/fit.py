"""Checks a delta's inputs and actions against the environment's spaces."""

import gymnasium

from ratle.envs.spaces import choices
from ratle.envs.task import Task
from ratle_ir import Delta, DeltaError


def check_fit(delta: Delta, task: Task) -> None:
    """Raise DeltaError unless the delta could be meant for this environment."""
    meant, actual = gymnasium.registry.get(delta.environment or ""), task.spec
    # A user's own environment may well be a variant of the one that the advice names.
    stock = actual is not None and str(actual.entry_point).startswith(("gymnasium.", "ratle."))
    if meant and actual and stock and meant.entry_point != actual.entry_point:
        raise DeltaError(f"the advice is for {meant.id}, but the agent's environment is {actual.id}")
    for declared in delta.inputs:
        if declared.index is not None and declared.index >= task.slots.size:
            raise DeltaError(
                f"input `{declared.name}` is slot {declared.index}, "
                f"but the observation's slots run from 0 to {task.slots.size - 1}"
            )
    choices(task.action_space, delta.actions)
