"""Kernels check no bounds, so each saved number that they use as an index or a count is checked here."""

from typing import Any

from numpy.typing import NDArray

from ratle.errors import CheckpointError
from ratle.learners.memory import CUT
from ratle.learners.replay.trials import LONGEST_BOUT
from ratle.training.base_agent import BaseAgent

#: No count reaches this, and sums of a few such counts don't overflow.
_COUNTLESS = 2**60


def check_bounds(agent: BaseAgent, arrays: dict[str, NDArray[Any]]) -> None:
    """Raise CheckpointError unless these, the agent's own arrays, are safe to hand to its kernel."""
    last_action, players = max(len(agent.choices) - 1, 0), agent.task.players
    written = int(arrays["learner/marks.written"][0]) if "learner/marks.written" in arrays else 0
    rules = len(arrays.get("learner/updates", ()))
    ranges = {
        "scene/actions": (0, last_action),
        "scene/trail": (0, last_action),
        "scene/clock.steps": (0, _COUNTLESS),
        "scene/clock.episodes": (0, _COUNTLESS),
        "scene/clock.length": (0, agent.steps),
        "scene/clock.first_seed": (0, _COUNTLESS),
        "learner/marks.players": (players, players),
        "learner/marks.written": (0, _COUNTLESS),
        "learner/marks.swept": (0, written),
        "learner/facts.action": (CUT, last_action),
        "learner/tally.cursor": (0, written),
        "learner/tally.start": (0, written),
        "learner/tally.stretches": (0, _COUNTLESS),
        "learner/tally.owed": (0, 1),
        "learner/stage.bouts": (0, _COUNTLESS),
        "learner/stage.cut_at": (0, LONGEST_BOUT),
        "learner/saved": (0, written),
        "learner/updates": (0, _COUNTLESS),
        "learner/credits.member": (0, rules - 1),
        "learner/waits.count": (0, rules),
    }
    if "learner/tally.advised_step" in arrays:  # the work for a step grows without limit if that is to come
        ranges["learner/tally.rewards"] = (0, _COUNTLESS)
        ranges["learner/tally.advised_step"] = (0, int(arrays["learner/tally.rewards"][0]))
    checks = [(name, arrays[name], *ends) for name, ends in ranges.items() if name in arrays]
    if "learner/whims" in arrays:
        checks.append(("learner/whims", arrays["learner/whims"][:, 0], 0, last_action))
    for name, array, low, high in checks:
        if not ((array >= low) & (array <= high)).all():
            raise CheckpointError(f"`{name}` holds a number outside {low} to {high}")
