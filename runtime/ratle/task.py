"""An environment as the agent sees it: slots in, action indices out."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
from gymnasium import spaces

from ratle.errors import TaskError
from ratle.spaces import Slots

Env = gymnasium.Env[Any, Any]
Source = str | Env | Callable[..., Env]

#: Where an episode is cut if the environment states no time limit: with few states, and otherwise.
FINITE_LIMIT, OPEN_LIMIT = 1_000, 10_000


class Task:
    """The environment to train in, one to evaluate in, and the shape of both."""

    def __init__(
        self, env: Source, eval_env: Source | None = None, arguments: Mapping[str, Any] | None = None
    ) -> None:
        self.source, self.arguments = env, dict(arguments or {})
        self.env = env if isinstance(env, gymnasium.Env) else self.make()
        self._eval_source, self._eval_env = eval_env, None if eval_env is None else self._open(eval_env)
        if self._eval_env is not None and self._eval_env.unwrapped is self.env.unwrapped:
            raise TaskError("`eval_env` must be a second environment: evaluating would reset the first")
        self.players: int = self.env.metadata.get("players", 1)
        self.observation_space, self.action_space = _one_player(self.env, self.players)
        self.slots = Slots(self.observation_space)
        stated = self.env.spec and self.env.spec.max_episode_steps
        self.limit = stated or (FINITE_LIMIT if self.slots.discrete.all() else OPEN_LIMIT)

    def _open(self, source: Source, **arguments: Any) -> Env:
        if isinstance(source, gymnasium.Env):
            return source
        if not isinstance(source, str):
            return source(**self.arguments, **arguments)
        try:
            return gymnasium.make(source, disable_env_checker=True, **self.arguments, **arguments)
        except (gymnasium.error.Error, ImportError, TypeError) as error:
            raise TaskError(f"can't make the environment `{source}`: {error}") from error

    def make(self, **arguments: Any) -> Env:
        """Another environment of the same kind, for instance with a `render_mode`."""
        if isinstance(self.source, gymnasium.Env):
            raise TaskError("the agent was given one environment and can't make another: pass `eval_env=`")
        return self._open(self.source, **arguments)

    @property
    def eval_env(self) -> Env:
        if self._eval_env is None:
            self._eval_env = self.make()
        return self._eval_env


def _one_player(env: Env, players: int) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
    seen, done = env.observation_space, env.action_space
    if players == 1:
        return seen, done
    if not (
        isinstance(seen, spaces.Box)
        and isinstance(done, spaces.MultiDiscrete)
        and seen.shape[:1] == done.shape == (players,)
        and len(set(done.nvec)) == 1
    ):
        raise TaskError(
            f"a team of {players} needs a Box observation with a row for each player, and a MultiDiscrete "
            f"action with an equal part for each; this one has {seen} and {done}"
        )
    return spaces.Box(seen.low.min(0), seen.high.max(0), dtype=seen.dtype.type), spaces.Discrete(done.nvec[0])
