"""The steps that bring a checkpoint of an earlier format up to the present one.

Loading fills in nothing and drops nothing: each field, setting and array must be just what the present
format has. So a change to what is saved needs a line here, in the step that leads to the next release:

    saved.header["history"]["best"] = None                       # a new field
    if saved.header["learner"] == "replay":
        saved.header["defaults"]["momentum"] = 0.9               # a new setting, as it was in effect
        saved.arrays["learner/fitted.skipped"] = np.zeros(1, int)  # a new field of a record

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


#: For each copy of `replay`'s weights, the one of format 1 that it starts as.
_COPIES_FROM_1 = [0, 1, 2, 3, 4, 0, 7, 8, 9]


def _from_1(saved: Saved) -> None:
    saved.arrays = {name.replace("scene/", "rollout/"): array for name, array in saved.arrays.items()}
    saved.arrays["rollout/action_log"] = saved.arrays.pop("rollout/trail")
    history = saved.header["history"]
    history.update(confirm_from=0, reported=(int(saved.arrays["rollout/clock.episodes"][0]), 0.0))
    episodes = history["plan"]["eval_episodes"] if history["plan"] else 20
    for row in history["evaluations"]:
        row.update(eval_episodes=episodes, eval_steps=0, cut_at=None, policy="")
        row.update(train_return=None, loss=None, policy_changes=None, changed_at=None)
    saved.header["task"]["normalized"] = None
    saved.arrays["network/named"] = np.zeros(saved.arrays["network/standard"].shape[2], np.int64)
    saved.arrays["env/checksums"] = np.zeros(0, np.uint32)
    saved.arrays["network/numbers"] = np.zeros((len(saved.arrays["network/links"]), 0))
    saved.arrays |= _record("rollout/clock", seed_lag=0, cut=2**60, total=0.0)
    for unused in ("value", "surprise"):
        saved.arrays.pop(f"learner/facts.{unused}", None)
    if saved.header["learner"] == "replay":
        _replay_settings_from_1(saved)
        _replay_arrays_from_1(saved.arrays)
    if saved.header["learner"] == "thesis":  # No unit of format 1 needs its sum to learn.
        saved.arrays["learner/sums"] = np.zeros_like(saved.arrays["learner/cells"])


def _replay_settings_from_1(saved: Saved) -> None:
    """What the user chose stays. Defaults that suited only the old algorithm give way to the new one's."""
    chosen, defaults = saved.header["settings"], saved.header["defaults"]
    for part in (chosen, defaults):
        part.pop("loyalty", None)
        if "hidden" in part:
            part["hidden"] = int(saved.arrays["network/layers"][0, 3])
    new = {"lookahead": 0.85, "exploring": 0.5, "epsilon": 0.04, "annealing": 10_000, "weight_decay": 0.3}
    new |= {"prior": 3.0, "temperature": 0.25, "cooling": 3_000, "noise": 4.0, "smoothing": 0.1}
    new |= {"evidence": 1.5, "search": 0.5, "search_step": 0.7}
    defaults |= {key: value for key, value in new.items() if key not in chosen}


def _replay_arrays_from_1(arrays: dict[str, NDArray[Any]]) -> None:
    """The policy chooses as it did. A trial in progress ends, and its episode goes on exploring."""
    gone = (
        "tally",
        "standings",
        "stage",
        "walls",
        "model_tally",
        "tried",
        "owners",
        "starts",
        "changes",
        "whims",
    )
    names = [name for name in arrays if name.split(".")[0].removeprefix("learner/") in gone]
    old = {name.removeprefix("learner/"): arrays.pop(name) for name in names}
    tally, standings, model = (
        {name.split(".")[1]: x[0].item() for name, x in old.items() if name.startswith(f"{record}.")}
        for record in ("tally", "standings", "model_tally")
    )
    for name in ("links", "numbers", "dense", "standard"):
        arrays[f"network/{name}"] = arrays[f"network/{name}"][_COPIES_FROM_1]
    for name in ("model", "model_standard"):
        arrays[f"learner/{name}"] = arrays[f"learner/{name}"][_COPIES_FROM_1]
    factor = 1.5 / 0.15  # A link counted for 0.15 beside the layers' output, and now for 1.5.
    arrays["network/dense"][0, arrays["network/layers"][-1, 4] :] *= factor
    rewards, raw = arrays["learner/facts.reward"].astype(float), standings["raw"]
    kept = ("updates", "owed", "cursor", "rewards", "reward_total", "reward_most", "unit", "discount")
    penalty = (np.minimum(rewards[:-1], 0) - rewards[1:]).max(initial=0.0)
    arrays |= {
        "learner/repeats": old["whims"],
        "learner/model_changes": np.vstack([np.zeros_like(old["changes"][0]), old["changes"][:2]]),
        "learner/spent": np.array([0.0, 1_000.0, 0.0]),
        "learner/mutation": np.zeros(arrays["network/links"].shape[1]),
        **_record("learner/tests", pairs=[0] * 3, total=[0.0] * 3, squares=[0.0] * 3),
        **_record("learner/fitted", **{key: tally[key] for key in kept}, penalty=penalty, last_reward=0.0),
        **_record("learner/fitted", log_gap=0.0, tau=1.0, loss=0.0),
        **_record("learner/model_errors", steps=model["steps"], updates=model["updates"]),
        **_record("learner/model_errors", slots=model["missed"], slots_naive=model["moved"]),
        **_record("learner/model_errors", reward=model["mispaid"], reward_naive=model["paid"]),
        **_record("learner/episode", weights=1, score=standings["score"]),
        **_record("learner/how", temperature=0.0, epsilon=0.0, obey=False, squashed=False),
        **_record("learner/status", activity=0, candidate_score=0.0, candidate_choice=0, candidate_unit=1.0),
        **_record("learner/status", policy_choice=int(not raw), policy_unit=tally["unit"] * factor),
        **_record("learner/status", changes=0, changed_at=0, unbeaten=raw, untried=False, stuck=False),
        **_record("learner/status", failures=0, mutations=0, mirrored=False, soft_score=standings["last"]),
        **_record("learner/status", worst=standings["worst"], best=standings["top"]),
        **_record(
            "learner/status", policy_best=-np.inf, floor_episodes=0, floor_low=np.inf, floor_high=-np.inf
        ),
        **_record("learner/status", longest=0),
        **_record("rollout/clock", cut=10_000),
    }


def _record(name: str, **fields: Any) -> dict[str, NDArray[Any]]:
    return {f"{name}.{field}": np.atleast_1d(value) for field, value in fields.items()}


#: The first leads from format 1 to 2, and so on.
_STEPS: tuple[Callable[[Saved], None], ...] = (_from_1,)
FORMAT = len(_STEPS) + 1


def migrate(saved: Saved) -> None:
    """Bring a checkpoint of any format from 1 up to FORMAT."""
    for step in _STEPS[saved.header["format"] - 1 :]:
        step(saved)
    saved.header["format"] = FORMAT
