"""An environment that shows given observations, and keeps each one with the action that it got."""

import gymnasium
import numpy as np
import onnxruntime

from ratle.integrations.onnx import to_onnx

LEARNERS = ["replay", "thesis", "rules", "advice-only"]


class Recorder(gymnasium.Env):
    """`reward` and `mask` are functions: of the observation and the action, and of the observation."""

    def __init__(self, rows, action_space, reward=lambda *_: 0.0, mask=None, length=20):
        self.rows, self.reward, self.mask, self.length = np.asarray(rows), reward, mask, length
        self.observation_space = gymnasium.spaces.Box(-100, 100, self.rows.shape[1:], self.rows.dtype)
        self.action_space, self.log = action_space, []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self._show()

    def step(self, action):
        assert self.action_space.contains(action)
        self.log.append((self.seen, action))
        reward, self.time = self.reward(self.seen, action), self.time + 1
        observation, info = self._show()
        return observation, reward, False, self.time >= self.length, info

    def _show(self):
        self.seen = self.rows[self.np_random.integers(len(self.rows))]
        return self.seen.copy(), {"action_mask": self.mask(self.seen)} if self.mask else {}

    def played(self):
        """The observations and the actions since this was last asked, as arrays."""
        log, self.log = self.log, []
        return tuple(map(np.array, zip(*log, strict=True)))


def session(agent):
    return onnxruntime.InferenceSession(to_onnx(agent.learner, agent.choices, 0, {}).SerializeToString())


def exported(agent, rows):
    """The ONNX model's actions at an episode's first step."""
    state = np.zeros((len(rows), 1 + len(agent.network.layout.states)))
    mask = np.ones((len(rows), agent.network.actions), bool)
    return session(agent).run(["action"], {"observation": rows, "state": state, "action_mask": mask})[0]
