"""Tasks with very large observations, and one rule for each, on which `running.py` measures memory."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Observation = NDArray[Any]


class Noise(gymnasium.Env[Observation, int]):
    """Episodes of 200 random observations. Action 1 pays where the first number is above 60% of its range."""

    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, space: gymnasium.spaces.Box) -> None:
        self.observation_space, self.high = space, float(space.high.max())

    def _next(self) -> Observation:
        space = self.observation_space
        self.seen: Observation = (self.np_random.random(space.shape) * self.high).astype(space.dtype)
        return self.seen

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.left = 200
        return self._next(), {}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        reward = float(action == (self.seen.flat[0] > 0.6 * self.high))
        self.left -= 1
        return self._next(), reward, not self.left, False, {}


def numbers() -> Noise:
    return Noise(gymnasium.spaces.Box(0, 1, (10_000,)))


def image() -> Noise:
    return Noise(gymnasium.spaces.Box(0, 255, (84, 84, 3), np.uint8))


def _advice(inputs: str, test: str) -> str:
    return f"{inputs}\nACTION No, Yes\nRULE Large: IF {test} THEN Yes ELSE No END\n"


def _one_by_one(count: int, high: int) -> str:
    return "\n".join(f"INPUT X{n} IN [0, {high}]" for n in range(count))


#: By name: the function that makes the environment, and its advice.
CASES = {
    "10,000 inputs": ("numbers", _advice(_one_by_one(10_000, 1), "X0 > 0.5")),
    "an array of 10,000": ("numbers", _advice("INPUT X[10000] IN [0, 1]", "SUM(X) > 5000")),
    "an 84x84x3 image": ("image", _advice("INPUT X[84, 84, 3] INTEGER IN [0, 255]", "X[0, 0, 0] > 127")),
    "that image as 21,168 inputs": ("image", _advice(_one_by_one(21_168, 255), "X0 > 127")),
}
