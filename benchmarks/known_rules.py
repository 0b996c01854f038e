"""Small tasks whose best rule is known, for checking what refinement and verdicts make of bad advice."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Part = NDArray[np.float32]

VOCABULARY = """
INPUT Size IN [0, 1]
INPUT Weight IN [100, 300]
INPUT Shine IN [-1, 1]
INPUT Dry BOOLEAN
ACTION Keep, Scrap, Polish
"""
KEEP, SCRAP, POLISH = range(3)
#: For `three_ways`: three good rules, a harmful one, and one that can't fire.
MIXED_ADVICE = """
RULE Small: IF Size < 0.4 THEN Scrap END
RULE Dull: IF Size > 0.4 AND Shine < 0 THEN Polish END
RULE Shiny: IF Size > 0.4 AND Shine > 0 THEN Keep END
RULE Harmful: IF Weight > 240 AND Size > 0.5 THEN Scrap END
RULE Giant: IF Size > 3 THEN Keep END
"""


class Sorter(gymnasium.Env[Part, int]):
    """Twenty random parts go by, and `pay` gives each action's reward for a part, before noise."""

    observation_space = gymnasium.spaces.Box(np.float32([0, 100, -1, 0]), np.float32([1, 300, 1, 1]))
    action_space = gymnasium.spaces.Discrete(3)

    def __init__(self, pay: Callable[[Part, int], float], noise: float = 0.1) -> None:
        self.pay, self.noise = pay, noise

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Part, dict[str, Any]]:
        super().reset(seed=seed)
        parts = self.np_random.random((21, 4)) * (1, 200, 2, 2) + (0, 100, -1, 0)
        parts[:, 3] //= 1
        self.parts, self.luck = parts.astype(np.float32), self.np_random.normal(0, self.noise, 20)
        self.at = 0
        return self.parts[0], {}

    def step(self, action: int) -> tuple[Part, float, bool, bool, dict[str, Any]]:
        reward = self.pay(self.parts[self.at], action) + self.luck[self.at]
        self.at += 1
        return self.parts[self.at], float(reward), self.at == 20, False, {}


def size_decides(part: Part, action: int) -> float:
    """Keep exactly the parts whose Size is above 0.6."""
    return action == (KEEP if part[0] > 0.6 else SCRAP)


def weight_pays(part: Part, action: int) -> float:
    """Keep the parts whose Weight is below 160. Near that, it hardly matters."""
    return ((160 - part[1]) / 50, 0.0, -1.0)[action]


def large_and_dry(part: Part, action: int) -> float:
    """Keep the parts whose Size is above 0.4 and that are Dry."""
    return action == (KEEP if part[0] > 0.4 and part[3] else SCRAP)


def large_and_light(part: Part, action: int) -> float:
    """Keep the parts whose Size is above 0.4 and whose Weight is below 220."""
    return action == (KEEP if part[0] > 0.4 and part[1] < 220 else SCRAP)


def three_ways(part: Part, action: int) -> float:
    """Scrap the parts whose Size is below 0.4. Of the others, polish the dull and keep the shiny."""
    return action == (SCRAP if part[0] < 0.4 else POLISH if part[2] < 0 else KEEP)
