"""Regret measured in real episodes, for which no policy need have learned anything.

An episode of the advice is played again from its seed, with another action at one step. The difference in
return is a sample of that action's advantage, as in policy iteration by classification (Lagoudakis and
Parr, 2003). Each sample costs an episode, so this pays only where episodes are short.
"""

import itertools
from dataclasses import replace

import numpy as np

from ratle.errors import RunError
from ratle.explain.activations import has_state
from ratle.explain.episodes import Episodes
from ratle.explain.experience import Experience, most_rows
from ratle.explain.network_policy import NetworkPolicy
from ratle.explain.policy import Step
from ratle.explain.refining.regret import Regret
from ratle.kernels.jit import Doubles

#: The fewest samples that are worth taking, for each action but one.
FEWEST_SAMPLES = 2_000
#: The series of seeds, and the share of the steps that go to episodes with no other action.
SERIES, BASELINE = 6, 0.4
#: The samples of one state are summed in this many groups, which still show how they vary.
GROUPS = 16


def is_affordable(advice: NetworkPolicy, steps: int, episode_length: float) -> bool:
    """Memory would go on as if the advice's own action had been taken, so advice with any is left out."""
    environment = advice.environment
    if environment.task.players > 1 or len(environment.actions) < 2 or has_state(advice.network):
        return False
    samples = min((1 - BASELINE) * steps / episode_length, most_rows(environment.task.slots.size))
    return samples >= FEWEST_SAMPLES * (len(environment.actions) - 1)


def sampled_regret(advice: NetworkPolicy, steps: int, horizon: int) -> Regret | None:
    """In the advice's own states, from about so many steps. None if no action made any difference."""
    baseline, played = Episodes(advice, SERIES, horizon=horizon), 0
    for number in itertools.count():
        played += baseline.episode(number, logged=True).steps
        if played >= BASELINE * steps or baseline.log.full:
            break
    states, random = baseline.log.experience(), np.random.default_rng(0)
    others = advice.action_values(states).legal
    others[states.actions, states.chosen] = False
    drawn, counts = (others * random.random(others.shape)).argmax(0), others.sum(0)
    firsts, numbers, returns = np.flatnonzero(states.starts), np.cumsum(states.starts) - 1, baseline.returns
    advantages = np.zeros(others.shape)
    for row in random.permutation(np.flatnonzero(counts)).tolist():
        number = int(numbers[row])
        deviation = _Deviation(row - firsts[number], states.slots[row], drawn[row])
        env, seed = advice.environment.task.eval_env, baseline.first_seed + number
        try:
            episode = advice.play(env, seed, steps=horizon, watch=deviation)
        except RunError:  # The action led to a state that the environment or NEVER can't handle.
            break
        advantages[drawn[row], row] = deviation.made * counts[row] * (episode.total_reward - returns[number])
        if (played := played + episode.steps) >= steps:
            break
    return _summed(advice, states, advantages) if advantages.any() else None


class _Deviation:
    """Changes the action at one step, unless the environment has not come to the same state again."""

    def __init__(self, steps: int, slots: Doubles, action: int) -> None:
        self._left, self._slots, self._action, self.made = int(steps), slots, action, False

    def __call__(self, step: Step | None) -> None:
        if step and not self._left and step.allowed[0, self._action] and (step.slots[0] == self._slots).all():
            step.actions[0], self.made = self._action, True
        self._left -= 1


def _summed(advice: NetworkPolicy, states: Experience, advantages: Doubles) -> Regret:
    """Without the rows that showed no difference, and with fewer where states recur."""
    rows = np.flatnonzero(advantages.any(0))
    keys = np.column_stack([states.slots[rows], states.allowed[rows], np.arange(len(rows)) % GROUPS])
    _, firsts, groups = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    totals = np.array([np.bincount(groups.ravel(), own[rows], len(firsts)) for own in advantages], float)
    kept, count = rows[firsts], len(firsts)
    merged = Experience(
        states.slots[kept], states.allowed[kept], states.actions[kept], np.ones(count, bool), np.arange(count)
    )
    wanted = replace(advice.action_values(merged), values=totals)
    return Regret(advice.environment, advice.network.advice, merged, wanted)
