"""An environment as the agent sees it: slots in, action indices out."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import gymnasium
from gymnasium import spaces
from pydantic import BaseModel, Field

from ratle.envs import making
from ratle.envs.making import Env, Source, runs_code
from ratle.envs.spaces import Slots, choices, from_data, outline, to_data
from ratle.errors import TaskError

__all__ = ["Description", "Env", "Source", "Task"]

#: Where an episode is cut if the environment states no time limit: with few states, and otherwise.
FINITE_LIMIT, OPEN_LIMIT = 1_000, 10_000


class Description(BaseModel, defer_build=True):
    """What a checkpoint keeps of a task: enough to predict without the environment."""

    name: str
    source: str | None  # None if it was an object, or was made with arguments that aren't data
    arguments: dict[str, Any]
    players: int = Field(ge=1, le=1000)
    limit: int = Field(ge=1)
    observation_space: dict[str, Any]
    action_space: dict[str, Any]


class Task:
    """The environment to train in, one to evaluate in, and the shape of both."""

    _env: Env | None = None
    _eval_env: Env | None = None

    def __init__(
        self, env: Source, eval_env: Source | None = None, arguments: Mapping[str, Any] | None = None
    ) -> None:
        self._name_sources(env, eval_env, arguments or {})
        self._env = making.make(env, self.arguments)
        self.name = making.name_of(env if isinstance(env, str) else self._env)
        self.players: int = self._env.metadata.get("players", 1)
        self.observation_space, self.action_space = _one_player(self._env, self.players)
        self.slots = Slots(self.observation_space)
        choices(self.action_space, ())
        finite = not any(isinstance(part.space, spaces.Box) for part in self.slots.parts)
        self.limit = stated_limit(self._env) or (FINITE_LIMIT if finite else OPEN_LIMIT)
        if eval_env is not None:
            self._eval_env = self._second(eval_env)

    def _name_sources(
        self, env: Source | None, eval_env: Source | None, arguments: Mapping[str, Any]
    ) -> None:
        self.source, self._eval_source, self.arguments = env, eval_env, dict(arguments)
        self._trusted = True
        self._left_as: list[Any] = []

    @classmethod
    def described(
        cls, saved: Description, eval_env: Source | None = None, arguments: Mapping[str, Any] | None = None
    ) -> "Task":
        """A checkpoint's task. Its environment is made when first needed, and only from a plain id."""
        task = cls.__new__(cls)
        task._name_sources(saved.source, eval_env, {**saved.arguments, **(arguments or {})})
        task._trusted = not runs_code(saved.source or "")
        task.name, task.players, task.limit = saved.name, saved.players, saved.limit
        task.observation_space, task.action_space = map(
            from_data, (saved.observation_space, saved.action_space)
        )
        task.slots = Slots(task.observation_space)
        return task

    def description(self) -> Description:
        try:
            arguments, source = json.loads(json.dumps(self.arguments, allow_nan=False)), self.source
        except (TypeError, ValueError):
            arguments, source = {}, None
        return Description(
            name=self.name,
            source=source if isinstance(source, str) else None,
            arguments=arguments,
            players=self.players,
            limit=self.limit,
            observation_space=to_data(self.observation_space),
            action_space=to_data(self.action_space),
        )

    def check_same_shape(self, env: Env) -> None:
        """Raise TaskError unless an agent of this task can play in that environment."""
        players = env.metadata.get("players", 1)
        pairs = zip((self.observation_space, self.action_space), _one_player(env, players), strict=True)
        for what, (own, other) in zip(("observation", "action"), pairs, strict=True):
            if outline(own) != outline(other):
                raise TaskError(
                    f"the agent's {what} space is {own}, but that of {making.name_of(env)} is {other}"
                )
        if players != self.players:
            raise TaskError(f"the agent plays for {self.players} players, but the environment has {players}")

    def make(self, **arguments: Any) -> Env:
        """Another environment of the same kind, for instance with a `render_mode`."""
        if isinstance(self.source, gymnasium.Env):
            raise TaskError("the agent was given one environment and can't make another: pass `eval_env=`")
        if self.source is None:
            raise TaskError(
                f"the agent's environment, {self.name}, was made in Python, so the checkpoint can't make it "
                "again. Name it with --env, or with `env=` in Python"
            )
        if not self._trusted:
            raise TaskError(
                f"the checkpoint's environment is `{self.source}`, and making that runs its code. If you "
                f"trust it, pass --env {self.source}, or `env=` in Python"
            )
        return self._checked(making.make(self.source, {**self.arguments, **arguments}))

    def _second(self, source: Source) -> Env:
        return self._checked(making.make(source, self.arguments))

    def _checked(self, env: Env) -> Env:
        if any(
            other is not None and other.unwrapped is env.unwrapped for other in (self._env, self._eval_env)
        ):
            raise TaskError("evaluating needs a second environment, or it would reset the one in training")
        self.check_same_shape(env)
        return env

    @property
    def env(self) -> Env:
        if self._env is None:
            self._env = self.make()
        return self._env

    @property
    def eval_env(self) -> Env:
        if self._eval_env is None:
            self._eval_env = self.make() if self._eval_source is None else self._second(self._eval_source)
        return self._eval_env

    @property
    def spec(self) -> gymnasium.envs.registration.EnvSpec | None:
        """The environment's registration, if it has one. This makes no environment."""
        return gymnasium.registry.get(self.name) if self._env is None else self._env.spec

    def close(self) -> None:
        """Close the environments that have been made or given."""
        for env in (env for env in (self._env, self._eval_env) if env is not None):
            try:
                env.close()
            except Exception as error:
                logging.getLogger("ratle").warning(
                    "The environment's close() failed: %s", making.failure(error)
                )

    def claim(self, holder: str | None) -> bool:
        """Mark the training environment as this holder's. Returns whether it already was."""
        marks = vars(self.env.unwrapped)
        held, marks["_ratle_holder"] = marks.get("_ratle_holder"), holder
        return held == holder

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        """A spell of training. Between spells, the user may have played in an environment of their own."""
        if not isinstance(self.source, gymnasium.Env):
            yield
            return
        if making.fingerprint(self.source) != self._left_as:
            self.claim(None)
        try:
            yield
        finally:
            self._left_as = making.fingerprint(self.source)


def stated_limit(env: Env) -> int | None:
    limits = [x._max_episode_steps for x in making.layers(env) if isinstance(x, gymnasium.wrappers.TimeLimit)]
    return min(limits, default=env.spec.max_episode_steps if env.spec else None)


def _one_player(env: Env, players: int) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
    for name in ("observation_space", "action_space"):
        if not isinstance(getattr(env, name, None), spaces.Space):
            raise TaskError(f"{making.name_of(env)} must set `self.{name}` to a Gymnasium space")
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
    one = spaces.Discrete(done.nvec[0], start=done.start[0])
    return spaces.Box(seen.low.min(0), seen.high.max(0), dtype=seen.dtype.type), one
