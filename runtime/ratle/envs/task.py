"""An environment as the agent sees it: slots in, action indices out."""

import json
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

import gymnasium
from gymnasium import spaces
from pydantic import BaseModel, Field

from ratle.envs import making
from ratle.envs.making import Env, Source, runs_code
from ratle.envs.sharing import Blocked, claim, patience
from ratle.envs.spaces import Slots, choices, from_data, outline, place, to_data
from ratle.envs.wrappers import StatefulWrappers, Statistics, normalizes
from ratle.errors import TaskError

__all__ = ["Description", "Env", "Source", "Task"]
W = TypeVar("W")

#: Where an episode is cut if the environment states no time limit: with few states, and otherwise.
FINITE_LIMIT, OPEN_LIMIT = 1_000, 10_000
#: A second instance is taken to be waiting for the first after these seconds, plus thrice the first's.
PATIENCE = 3.0


class Description(BaseModel, defer_build=True):
    """What a checkpoint keeps of a task: enough to predict without the environment."""

    name: str
    source: str | None  # None if it was an object, or was made with arguments that aren't data
    arguments: dict[str, Any]
    players: int = Field(ge=1, le=1000)
    limit: int = Field(ge=1)
    observation_space: dict[str, Any]
    action_space: dict[str, Any]
    normalized: bool | None  # by NormalizeObservation; format 1 doesn't say


class Task:
    """The environment to train in, one to evaluate in, and the shape of both. The two may be one."""

    #: False once an episode has gone another way from the same seed and actions.
    repeats = True
    _making_seconds = 0.0
    _env: Env | None = None
    _eval_env: Env | None = None

    def __init__(
        self, env: Source, eval_env: Source | None = None, arguments: Mapping[str, Any] | None = None
    ) -> None:
        self._name_sources(env, eval_env, arguments or {})
        start = time.monotonic()
        self._env = making.make(env, self.arguments)
        self._making_seconds = time.monotonic() - start
        self.normalized: bool | None = normalizes(self._env)
        self.first_statistics: Statistics = StatefulWrappers(self._env).read()
        self.name = making.name_of(env if isinstance(env, str) else self._env)
        self.players: int = self._env.metadata.get("players", 1)
        self.observation_space, self.action_space = _one_player(self._env, self.players)
        self.slots = Slots(self.observation_space)
        for path in self.slots.left_out:
            making.note(f"{place(path)} has no numbers, so the agent doesn't see it")
        choices(self.action_space, ())
        finite = not any(isinstance(part.space, spaces.Box) for part in self.slots.parts)
        self.limit = stated_limit(self._env) or (FINITE_LIMIT if finite else OPEN_LIMIT)
        if eval_env is not None:
            self._eval_env = self._second()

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
        task.normalized, task.first_statistics = saved.normalized, {}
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
            normalized=self.normalized,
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
        if self.normalized not in (None, normalizes(env)):
            then, now = ("with", "without") if self.normalized else ("without", "with")
            raise TaskError(
                f"the agent learns {then} NormalizeObservation, and this {making.name_of(env)} comes {now} "
                "it, so its observations are in other units. Wrap both alike"
            )

    def make(self, **arguments: Any) -> Env:
        """Another environment of the same kind, for instance with a `render_mode`."""
        if isinstance(self.source, gymnasium.Env):
            raise TaskError("the agent was given an environment, and can't make another")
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
        env = self._another(self.source, arguments)
        if any(other is not None and other.unwrapped is env.unwrapped for other in self._instances()):
            raise TaskError(f"`{making.name_of(self.source)}` gives the same environment each time")
        return env

    def _another(self, source: Source, arguments: Mapping[str, Any]) -> Env:
        seconds = PATIENCE + 3 * self._making_seconds
        try:
            with patience(seconds) if self._env is not None and source is self.source else nullcontext():
                env = making.make(source, {**self.arguments, **arguments})
        except Blocked:
            raise TaskError(f"making another {self.name} had not ended after {seconds:.0f} s") from None
        self.check_same_shape(env)
        return env

    def _instances(self) -> list[Env]:
        second = None if self._eval_env is self._env else self._eval_env
        return [env for env in (self._env, second) if env is not None]

    def _second(self) -> Env:
        """An environment to evaluate in: another if there can be one, and else the first."""
        if self._eval_source is not None:
            return self._another(self._eval_source, {})
        first = self.env
        if isinstance(self.source, gymnasium.Env) or first.metadata.get("single_instance"):
            return first
        try:
            return self.make()
        except TaskError as error:
            making.note(f"training and evaluation take turns in one environment, since {error}")
            return first

    @property
    def env(self) -> Env:
        if self._env is None:
            self._env = self.make()
        return self._env

    @property
    def eval_env(self) -> Env:
        if self._eval_env is None:
            self._eval_env = self._second()
        return self._eval_env

    @property
    def single(self) -> bool:
        """Whether there is one instance for everything. Finding out may make the second."""
        return self.eval_env.unwrapped is self.env.unwrapped

    @property
    def interruptible(self) -> bool:
        """Whether a training episode can go on after an evaluation."""
        return self.repeats or not self.single

    @property
    def spec(self) -> gymnasium.envs.registration.EnvSpec | None:
        """The environment's registration, if it has one. This makes no environment."""
        return gymnasium.registry.get(self.name) if self._env is None else self._env.spec

    def wrappers(self, kind: type[W]) -> list[W]:
        """The training environment's wrappers of this class. This makes no environment."""
        return [x for x in making.layers(self._env) if isinstance(x, kind)] if self._env is not None else []

    def close(self) -> None:
        """Close the environments that have been made or given."""
        for env in self._instances():
            try:
                env.close()
            except Exception as error:
                logging.getLogger("ratle").warning(
                    "The environment's close() failed: %s", making.failure(error)
                )

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        """A spell of training. Between spells, the user may have played in an environment of their own."""
        if not isinstance(self.source, gymnasium.Env):
            yield
            return
        if making.fingerprint(self.source) != self._left_as:
            claim(self.source, None)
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
