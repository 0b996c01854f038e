"""Environments as users write them: odd spaces, reused arrays, no time limit, and faults on demand."""

import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Sampler(gymnasium.Env):
    """Random observations of any space."""

    def __init__(self, observation_space, action_space=spaces.Discrete(2)):  # noqa: B008
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert action in self.action_space
        return self.observation_space.sample(), 1, False, False, {}


class Corridor(gymnasium.Env):
    """Fetch the key from cell 3, and open the door at cell 9. Odd starts, and no time limit."""

    def __init__(self):
        self.action_space = spaces.Discrete(3, start=-1)  # left, use, right
        carried = spaces.Tuple((spaces.MultiBinary(1), spaces.MultiDiscrete([2, 3], start=[5, -1])))
        self.observation_space = spaces.Dict(
            {"where": spaces.Dict(cell=spaces.Discrete(7, start=3)), "bag": carried}
        )
        self.key, self.mask = np.zeros(1, np.int8), np.ones(3, np.int8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.key[0] = int(self.np_random.integers(4, 9)), 0
        return self.observe(0)

    def observe(self, action):
        self.mask[:] = self.cell > 3, self.cell in (3, 9), self.cell < 9
        seen = {"where": {"cell": self.cell}, "bag": (self.key, np.array([5 + self.key[0], action]))}
        return seen, {"action_mask": self.mask}

    def step(self, action):
        assert action in self.action_space and self.mask[action + 1], f"{action} is not allowed"
        self.cell += action
        self.key[0] |= action == 0 and self.cell == 3
        done = bool(action == 0 and self.cell == 9 and self.key[0])
        seen, info = self.observe(action)
        return seen, -1, done, False, info


CORRIDOR = """
INPUT HasKey BOOLEAN
INPUT Cell AT 3 INTEGER IN [3, 9]
ACTION Left, Use, Right
RULE Fetch: IF NOT HasKey THEN IF Cell = 3 THEN Use ELSE Left END END
RULE Open: IF HasKey THEN IF Cell = 9 THEN Use ELSE Right END END
"""
IDLING = "ACTION Left, Use, Right IF TRUE THEN DO_NOT Use END"


class Boat(gymnasium.Env):
    """Steer to the origin with two thrusters. The observation is one 2x2 array, changed in place."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, fault=None, after=0, delay=0.0, length=30, render_mode=None):
        self.fault, self.after, self.delay, self.length, self.render_mode = (
            fault,
            after,
            delay,
            length,
            render_mode,
        )
        self.action_space = spaces.Box(-1, 1, (2,))
        self.observation_space = spaces.Box(-np.inf, np.inf, (2, 2))
        self.state, self.steps = np.zeros((2, 2), np.float32), 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state[:], self.time = [self.np_random.uniform(-3, 3, 2), [0, 0]], 0
        return self.state, {}

    def step(self, action):
        assert action in self.action_space
        if self.delay:
            time.sleep(self.delay)
        self.state[1] = 0.5 * self.state[1] + 0.2 * action
        self.state[0] += self.state[1]
        action[:] = 9  # It is ours to spoil.
        self.time, self.steps = self.time + 1, self.steps + 1
        result = self.state, -float(np.abs(self.state[0]).sum()), False, self.time >= self.length, {}
        return FAULTS[self.fault](*result) if self.fault and self.steps > self.after else result

    def render(self):
        picture = np.full((64, 64, 3), 255, np.uint8)
        x, y = np.clip(30 + 8 * self.state[0], 0, 60).astype(int)
        picture[y : y + 4, x : x + 4] = 0, 0, 200
        return picture


FAULTS = {
    "raise": lambda *_: 1 / 0,
    "print": lambda *result: print("splash") or result,
    "nan": lambda seen, *rest: (seen * [[1, np.nan], [1, 1]], *rest),
    "reward": lambda seen, _, *rest: (seen, np.inf, *rest),
    "none": lambda seen, _, *rest: (seen, None, *rest),
    "shape": lambda seen, *rest: (seen.ravel()[:3], *rest),
    "old": lambda seen, reward, done, _, info: (seen, reward, done, info),
    "mask": lambda *result: (*result[:4], {"action_mask": [1, 1]}),
    "stuck": lambda *result: (*result[:4], {"action_mask": [0] * 5}),
}

BOAT = """
INPUT X IN [-3, 3]
INPUT Y IN [-3, 3]
ACTION Drift = [0, 0], West = [-1, 0], East = [1, 0], South = [0, -1], North = [0, 1]
RULE Across: IF X > 0.5 THEN West ELSEIF X < -0.5 THEN East END
RULE Along: IF Y > 0.5 THEN South ELSEIF Y < -0.5 THEN North END
"""
