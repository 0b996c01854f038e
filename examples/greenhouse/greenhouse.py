"""Keep a greenhouse near 22 °C through two days and nights, without wasting fuel."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Greenhouse(gymnasium.Env):
    """Each step is a quarter of an hour. The actions are to wait, to heat and to open the vent."""

    def __init__(self, fuel_cost=0.2):
        self.fuel_cost = fuel_cost
        self.action_space = spaces.Discrete(3)
        self.observation_space = spaces.Dict(
            inside=spaces.Box(-np.inf, np.inf, (), float),
            outside=spaces.Box(-np.inf, np.inf, (), float),
            sun=spaces.Box(0, 1, (), float),
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hour = 0.0
        self.season = self.np_random.uniform(5, 15)
        self.inside = self.np_random.uniform(10, 30)
        return self.observe(), {}

    def observe(self):
        daylight = -np.cos(2 * np.pi * self.hour / 24)
        return {"inside": self.inside, "outside": self.season + 5 * daylight, "sun": max(0.0, daylight)}

    def step(self, action):
        seen = self.observe()
        leak = 0.3 if action == 2 else 0.06
        self.inside += leak * (seen["outside"] - self.inside) + 1.5 * seen["sun"] + 1.5 * (action == 1)
        self.hour += 0.25
        reward = 1 - abs(self.inside - 22) / 4 - self.fuel_cost * (action == 1)
        return self.observe(), reward, False, self.hour >= 48, {}


def make_env(**arguments):
    return Greenhouse(**arguments)
