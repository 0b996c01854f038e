"""One policy's return against another's, over the same episodes, so that luck largely cancels."""

import numpy as np

from ratle.errors import RunError
from ratle.explain.episodes import Episodes, step_seconds
from ratle.explain.network_policy import advice_only
from ratle.explain.parts import is_ban
from ratle.explain.policy import AdvisedPolicy
from ratle.kernels.jit import Doubles
from ratle.training.evaluation import SPARE_STEPS, Size, allowance, estimate

#: The fewest episodes of a comparison, unless the user asks for fewer.
FEWEST = 3
#: A comparison with random play may take what an evaluation may, and at least so many steps.
LEAST_STEPS = 4_000
#: In a slow environment they are cut to what fits these seconds, or this share of the training time.
SECONDS, SHARE_OF_TIME = 0.25, 0.1


def size_for(policy: AdvisedPolicy, episodes: int | None) -> Size:
    """So many episodes, or else as many as make a comparison precise, within the steps of an evaluation."""
    return Size(allowance(policy.steps, SPARE_STEPS), episodes, FEWEST)


def differences(changed: Episodes, baseline: Episodes, size: Size) -> Doubles:
    """Each episode's return less the baseline's, from the first on, until that size is reached."""
    found: list[float] = []
    steps = 0
    while not size.is_reached(found, steps):
        one, other = changed.episode(len(found)), baseline.episode(len(found))
        found.append(one.total_reward - other.total_reward)
        steps += one.steps + other.steps
    return np.array(found)


def beats_random_play(policy: AdvisedPolicy) -> bool:
    """Whether episodes show that it scores above random play, which keeps to NEVER too.

    The episodes double until their steps are spent, when a one-sided test at 5% decides. A test at 0.5%
    may end them early.
    """
    environment, advice = policy.environment, policy.advice
    if not environment.playable:
        return False
    links = tuple(x for x in advice.links if is_ban(x) or x.target.startswith("unit:"))
    random = advice_only(environment, advice.model_copy(update={"links": links}))
    try:
        affordable = max(SECONDS, SHARE_OF_TIME * policy.history.train_seconds) / step_seconds(policy)
        steps = int(min(allowance(policy.steps, LEAST_STEPS), affordable))
        own, baseline = (Episodes(x, 5, horizon=1 + steps // (2 * FEWEST)) for x in (policy, random))
        found: list[float] = []
        while len(found) < FEWEST or own.cost + baseline.cost < steps:
            found.append(own.episode(len(found)).total_reward - baseline.episode(len(found)).total_reward)
            if len(found) >= FEWEST and len(found).bit_count() == 1 and estimate(found, 0.99).low > 0:
                return True
    except RunError:  # Random play can reach a state that the environment or NEVER can't handle.
        return False
    return estimate(found, 0.9).low > 0
