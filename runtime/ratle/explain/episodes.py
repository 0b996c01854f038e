"""Seeded episodes of a policy, and the states that advice is judged on."""

import time
from collections.abc import Iterator
from typing import Self

import numpy as np

from ratle.errors import RunError
from ratle.explain.experience import Experience, joined, most_rows
from ratle.explain.policy import AdvisedPolicy, Environment, Episode, Policy, Step
from ratle.kernels.jit import Doubles
from ratle.training.drivers import FOREVER

#: Episodes here take their seeds from this one up: above those of evaluation, and below training's.
FIRST_SEED = 2**29
#: What starting an episode costs, in steps.
RESET_STEPS = 8
#: How many states advice is judged on: fewer where each has so many links that they would pass LINK_VALUES.
STATES, FEWEST_STATES, LINK_VALUES = 4_000, 500, 60_000_000
#: The longest that fresh episodes may take when states are sampled, in seconds.
SAMPLING_SECONDS = 0.25
#: The chance of a random action in the episodes that stand in for a replay memory.
EPSILON = 0.3


class Log:
    """Records what each player sees and does, until it is `full`."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._slots: list[bytes] = []
        self._allowed: list[bytes] = []
        self._actions: list[bytes] = []
        self._starts = [0]
        self._most = max(1, most_rows(environment.task.slots.size) // environment.task.players)
        self.times: list[float] = []

    @property
    def full(self) -> bool:
        return len(self._slots) >= self._most

    def record(self, step: Step | None) -> None:
        if self.full:
            return
        self.times.append(time.perf_counter())
        if step:
            self._slots.append(step.slots.tobytes())
            self._allowed.append(step.allowed.tobytes())
            self._actions.append(step.actions.tobytes())
        else:
            self._starts.append(len(self._slots))

    def experience(self) -> Experience:
        task = self._environment.task

        def by_player(parts: list[bytes], dtype: type, *shape: int) -> np.ndarray:
            steps: np.ndarray = np.frombuffer(b"".join(parts), dtype).reshape(
                len(parts), task.players, *shape
            )
            return steps.swapaxes(0, 1).reshape(len(parts) * task.players, *shape)

        starts = np.tile(np.isin(np.arange(len(self._slots)), self._starts), task.players)
        return Experience(
            by_player(self._slots, np.float64, task.slots.size),
            by_player(self._allowed, np.bool_, len(self._environment.actions)),
            by_player(self._actions, np.int64),
            starts,
            np.arange(len(starts)),
        )


class Episodes:
    """One policy's episodes. Episode n of the same `series` starts alike for every policy.

    An episode that reaches the `horizon` counts as ended there.
    """

    def __init__(self, policy: Policy, series: int = 0, epsilon: float = 0.0, horizon: int = FOREVER) -> None:
        self._policy, self._epsilon, self._horizon = policy, epsilon, horizon
        self.first_seed = FIRST_SEED + (policy.environment.seed % 1024 * 8 + series) * 2**15
        self._played: list[Episode] = []
        self.log = Log(policy.environment)
        self.cost = 0  # in steps

    @property
    def returns(self) -> Doubles:
        return np.array([episode.total_reward for episode in self._played])

    def episode(self, number: int, *, logged: bool = False) -> Episode:
        """The episode of this number, which is played if it has not been."""
        return self.play(episodes=number + 1, logged=logged)._played[number]

    def play(
        self, steps: int = FOREVER, episodes: int = FOREVER, *, limit: int = FOREVER, logged: bool = False
    ) -> Self:
        """Start episodes until the cost or their count reaches these totals.

        An episode that would take the cost past `limit` is abandoned there, and has no return.
        """
        env, watch = self._policy.environment.task.eval_env, self.log.record if logged else None
        while self.cost < min(steps, limit) and len(self._played) < episodes:
            seed = self.first_seed + len(self._played)
            most = min(self._horizon, limit - self.cost)
            episode = self._policy.play(env, seed, steps=most, epsilon=self._epsilon, watch=watch)
            self.cost += episode.steps + RESET_STEPS
            if not episode.ended:
                self.log.record(None)
                if most < self._horizon:
                    break
            self._played.append(episode)
        return self


def step_seconds(policy: Policy) -> float:
    """How long one step of the environment takes. A median, so a busy machine barely changes it."""
    for steps in (4, 200):
        seconds = float(np.median(np.diff(Episodes(policy).play(limit=steps, logged=True).log.times)))
        if seconds > 2e-4:
            break
    return seconds


def paired_difference(returns: Doubles, others: Doubles) -> tuple[float, float]:
    """The mean difference in the episodes that both played, and its standard error."""
    count = min(len(returns), len(others))
    differences = returns[:count] - others[:count]
    if count < 2:
        return float(differences.sum()), float("inf")
    return float(differences.mean()), float(differences.std(ddof=1) / np.sqrt(count))


def sample_states(policy: AdvisedPolicy, states: int | None = None) -> Experience:
    """States that the policy remembers, and as many from fresh episodes.

    Memory holds the states that a harmful rule once led to, and that the policy has learned to avoid.
    For a policy that keeps none, episodes with some random actions stand in for it.
    """
    states = states or min(STATES, max(FEWEST_STATES, LINK_VALUES // (1 + len(policy.advice.links))))
    # Each action has several values in each state.
    states = min(states, most_rows(policy.environment.task.slots.size + 4 * len(policy.environment.actions)))
    remembered = policy.remembered(states // 2)
    parts = [] if remembered is None else [remembered]
    count = sum(map(len, parts))
    try:
        if not count or policy.environment.playable:
            exploring = policy.learns and count < min(policy.steps, states) // 4
            for part in _fresh_states(policy, states - count, (0.0, EPSILON) if exploring else (0.0,)):
                parts.append(part)
    except RunError:  # Training and evaluation report such faults; a verdict can do with the states it has.
        if not parts:
            raise
    return joined(parts)


def _fresh_states(policy: Policy, states: int, epsilons: tuple[float, ...]) -> Iterator[Experience]:
    affordable = max(8, int(SAMPLING_SECONDS / step_seconds(policy)))
    steps = max(1, min(states // policy.environment.task.players, affordable) // len(epsilons))
    for epsilon in epsilons:
        yield Episodes(policy, epsilon=epsilon).play(limit=steps, logged=True).log.experience()
