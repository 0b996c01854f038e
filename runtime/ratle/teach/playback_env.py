"""The environment of the episode on the screen, which may be the one that training uses."""

import copy
import time
from typing import Any

import gymnasium
import numpy as np

from ratle.envs.masks import KEY, Masks
from ratle.envs.sharing import claim, holder
from ratle.envs.task import Env
from ratle.envs.wrappers import StatefulWrappers
from ratle.training.base_agent import BaseAgent

MARK = "playback"
#: Seconds after which a player that has taken no step is taken to be paused.
PAUSE = 1.0


class PlaybackEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Observations are in the agent's units, and `info["action_mask"]` has a flag for each of its actions.

    In a single instance, the screen and training take turns of equal length, by whole episodes.
    """

    def __init__(self, env: Env, agent: BaseAgent) -> None:
        super().__init__(env)
        self._agent, self._wrappers = agent, StatefulWrappers(env)
        self._shared = env.unwrapped is agent.task.env.unwrapped
        self._slots = np.zeros((agent.task.players, agent.task.slots.size))
        self._write = agent.task.slots.writer(self._slots)
        self._actions: list[Any] = []  # of this episode, and the slots before each and after the last
        self._seen: list[bytes] = []
        self._picture: Any = None
        self._over, self._started, self._moved, self._episodes = True, 0.0, 0.0, 0

    @property
    def busy(self) -> bool:
        """Whether training must wait for the episode on the screen."""
        return self._shared and not self._over and time.monotonic() < self._moved + PAUSE

    @property
    def ready(self) -> bool:
        """Whether training has had its turn, or doesn't want it, so that another episode can start."""
        agent, waited = self._agent, time.monotonic() - self._moved
        if not self._shared or not self._seen:
            return True
        if holder(self.env) == MARK:
            return waited >= PAUSE
        finished = agent.task.repeats or agent.episodes != self._episodes or not agent.learner.learns
        return waited >= (self._moved - self._started) * (1 if finished else 10)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._masks = Masks(self._agent.task, self._agent.choices)
        self._read_mask = self._masks.reader(self.env)
        self._seed, self._statistics = seed, self._agent.env_state.statistics
        self._actions, self._seen, self._started = [], [], time.monotonic()
        claim(self.env, MARK)
        with self._wrappers.frozen(self._statistics):
            observation, info = self.env.reset(seed=seed)
        self._note(observation, info, terminated=False, truncated=False)
        return self._last

    def step(self, action: Any) -> Any:
        with self._wrappers.frozen(self._statistics):
            if holder(self.env) != MARK and not self._rejoin():
                self._over = True
                return self._last[0], 0.0, False, True, self._last[1]
            self._actions.append(copy.copy(action))
            observation, reward, terminated, truncated, info = self.env.step(copy.copy(action))
        truncated = truncated or len(self._actions) >= self._agent.episode_limit
        self._note(observation, info, terminated, truncated)
        return self._last[0], reward, terminated, truncated, self._last[1]

    def render(self) -> Any:
        """While another has the environment, the last picture stays."""
        if holder(self.env) == MARK:
            self._picture = copy.copy(self.env.render())
        return self._picture

    def _note(self, observation: Any, info: dict[str, Any], terminated: bool, truncated: bool) -> None:
        self._write(observation)
        allowed = np.empty((len(self._slots), len(self._agent.choices)), bool)
        self._masks.fill(allowed, self._slots, self._read_mask(info, terminated))
        self._seen.append(self._slots.tobytes())
        self._last = copy.deepcopy(observation), {KEY: allowed if len(allowed) > 1 else allowed[0]}
        self._over, self._moved = terminated or truncated, time.monotonic()
        self._episodes = self._agent.episodes

    def _rejoin(self) -> bool:
        """Play the episode again, for as long as it goes the same way."""
        claim(self.env, MARK)
        for at, seen in enumerate(self._seen):
            result = (
                self.env.step(copy.copy(self._actions[at - 1])) if at else self.env.reset(seed=self._seed)
            )
            self._write(result[0])
            if self._slots.tobytes() != seen or any(result[2:4]):
                return False
        return True
