"""Tasks with few enough states to list, where a policy's value is calculated and not sampled."""

import bisect
import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from scipy import sparse

#: A chance, the next state or None if the episode ends, and the reward.
Outcome = tuple[float, Any, float]
#: A policy that breaks ties at random is asked so many times; one that repeats itself, only the first few.
DRAWS, FEW_DRAWS = 40, 4


class Model:
    """Every state that can be reached from `starts`, in episodes of at most `horizon` steps."""

    def __init__(
        self,
        starts: Iterable[tuple[float, Hashable]],
        outcomes: Callable[[Any, int], Iterable[Outcome]],
        actions: int,
        horizon: int,
        observe: Callable[[Any], Any] = lambda state: state,
    ) -> None:
        self.actions, self.horizon = actions, horizon
        self.starts = [(chance, state, 0.0) for chance, state in starts]
        states = list(dict.fromkeys(state for _, state, _ in self.starts))
        self.index = {state: at for at, state in enumerate(states)}
        self.rows: list[list[Outcome]] = []  # for each state, and each action in it
        for state in states:
            for action in range(actions):
                self.rows.append([outcome for outcome in outcomes(state, action) if outcome[0] > 0])
                for _, after, _ in self.rows[-1]:
                    if after is not None and self.index.setdefault(after, len(states)) == len(states):
                        states.append(after)
        self.observations = [observe(state) for state in states]
        self._rewards = np.array([sum(chance * reward for chance, _, reward in row) for row in self.rows])
        moves = [
            (p, at, self.index[s]) for at, row in enumerate(self.rows) for p, s, _ in row if s is not None
        ]
        chances, *places = zip(*moves, strict=True)
        self._moves = sparse.csr_array((chances, tuple(places)), (len(self.rows), len(states)))

    def _q(self, values: NDArray[Any]) -> NDArray[Any]:
        return (self._rewards + self._moves @ values).reshape(-1, self.actions)

    def value(self, choose: Callable[[], Sequence[int]]) -> float:
        """The expected return of a policy without memory. `choose()` is its action in each state."""
        draws = [np.array(choose()) for _ in range(FEW_DRAWS)]
        if np.ptp(draws, axis=0).any():
            draws += [np.array(choose()) for _ in range(DRAWS - FEW_DRAWS)]
        policy, values = np.eye(self.actions)[draws].mean(0), np.zeros(len(self.index))
        for _ in range(self.horizon):
            values = np.einsum("sa,sa->s", policy, self._q(values))
        return float(sum(chance * values[self.index[state]] for chance, state, _ in self.starts))

    def optimum(self) -> float:
        """The value of always acting as dynamic programming would with the whole horizon ahead."""
        q = self._q(np.zeros(len(self.index)))
        for _ in range(self.horizon - 1):
            q = self._q(q.max(1))
        return self.value(lambda: q.argmax(1))


def from_table(name: str, **arguments: Any) -> Model:
    """The model of one of Gymnasium's tasks that list their transitions."""
    env = gymnasium.make(name, **arguments)
    inner = env.unwrapped
    return Model(
        [(chance, state) for state, chance in enumerate(inner.initial_state_distrib) if chance],
        lambda state, action: [(p, None if ends else int(s), r) for p, s, r, ends in inner.P[state][action]],
        int(env.action_space.n),
        env.spec.max_episode_steps,
    )


def vector(state: tuple[int, ...]) -> NDArray[np.float32]:
    return np.array(state, np.float32)


class Sampled(gymnasium.Env):
    """A model whose observations are vectors, as an environment. Each step takes one random number."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.observation_space = spaces.Box(np.min(model.observations, 0), np.max(model.observations, 0))
        self.action_space = spaces.Discrete(model.actions)

    def _draw(self, outcomes: list[Outcome]) -> tuple[Any, float, bool]:
        ends = list(itertools.accumulate(chance for chance, _, _ in outcomes))
        _, state, reward = outcomes[bisect.bisect(ends, self.np_random.random() * ends[-1])]
        if state is not None:
            self._at = self.model.index[state]
        return self.model.observations[self._at].copy(), reward, state is None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._steps = 0
        return self._draw(self.model.starts)[0], {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._steps += 1
        seen, reward, ended = self._draw(self.model.rows[self._at * self.model.actions + action])
        return seen, reward, ended, not ended and self._steps >= self.model.horizon, {}
