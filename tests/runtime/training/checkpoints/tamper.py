"""Sets each whole number of each learner's snapshot to wild values, and trains on any that is let in."""

import dataclasses
import sys
import warnings

import numpy as np

from ratle import RatleError
from tests.runtime.support import advised

ADVICE = "USE cart_pole IF Angle > 0 THEN PushRight ELSE PushLeft END"
LEARNERS = {
    "replay": {"hidden": 16, "batch": 16, "episode_limit": 5},
    "thesis": {"hidden": 2, "replay": "actions", "replay_size": 2},
    "rules": {"trace_decay": 0.5},
}


def ready(learner, settings):
    """An agent in mid-episode, whose next step updates its weights."""
    if learner != "replay":
        return advised("CartPole-v1", ADVICE, learner=learner, **settings).learn(3)
    agent = advised("CartPole-v1", ADVICE, learner=learner, updates=0, **settings).learn(133)
    return agent.copy(updates=0.5)


def faults(agent):
    snapshot = agent.snapshot()
    for name, array in snapshot.arrays.items():
        for value in (-(10**9), 10**9) if array.dtype.kind == "i" else ():
            try:
                agent.restore(
                    dataclasses.replace(snapshot, arrays=snapshot.arrays | {name: np.full_like(array, value)})
                )
                agent.learn(3)
            except RatleError:
                print("refused", name)
            except IndexError:
                yield f"{agent.learner_name}: {name} = {value} needs a range in its learner's `bounds`"
            except (ArithmeticError, ValueError):
                pass  # Machine code gives a NaN, which stops the run.


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.exit("\n".join(fault for item in LEARNERS.items() for fault in faults(ready(*item))) or 0)
