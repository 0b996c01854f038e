"""The steps that bring a checkpoint of an earlier format up to the present one.

Loading fills in nothing and drops nothing: each field, setting and array must be just what the present
format has. So a change to what is saved needs a line here, in the step that leads to the next release:

    saved.header["history"]["best"] = None                       # a new field
    if saved.header["learner"] == "replay":
        saved.header["defaults"]["momentum"] = 0.9               # a new setting, as it was in effect
        saved.arrays["learner/tally.skipped"] = np.zeros(1, int)  # a new field of a record

A step writes out its values, and takes none from code that may change. Once a format is released, its step
stays as it is, and the next change starts a new one. Deltas are not migrated here: `ratle_ir` does that
as it reads them, the pending lessons in the header included.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ratle_ir import Delta


@dataclass
class Saved:
    """A checkpoint as it was read, for a step to change in place."""

    header: dict[str, Any]  # agent.json
    advice: Delta
    arrays: dict[str, NDArray[Any]]


def _from_1(saved: Saved) -> None:
    saved.arrays = {name.replace("scene/", "rollout/"): array for name, array in saved.arrays.items()}
    saved.arrays["rollout/action_log"] = saved.arrays.pop("rollout/trail")
    history = saved.header["history"]
    history["confirm_from"] = 0
    episodes = history["plan"]["eval_episodes"] if history["plan"] else 20
    for row in history["evaluations"]:
        row.update(eval_episodes=episodes, eval_steps=0, cut_at=None, policy="")
    saved.header["task"]["normalized"] = None
    saved.arrays["network/named"] = np.zeros(saved.arrays["network/standard"].shape[2], np.int64)
    saved.arrays["env/checksums"] = np.zeros(0, np.uint32)
    if saved.header["learner"] == "thesis":  # No unit of format 1 needs its sum to learn.
        saved.arrays["learner/sums"] = np.zeros_like(saved.arrays["learner/cells"])


#: The first leads from format 1 to 2, and so on.
_STEPS: tuple[Callable[[Saved], None], ...] = (_from_1,)
FORMAT = len(_STEPS) + 1


def migrate(saved: Saved) -> None:
    """Bring a checkpoint of any format from 1 up to FORMAT."""
    for step in _STEPS[saved.header["format"] - 1 :]:
        step(saved)
    saved.header["format"] = FORMAT
