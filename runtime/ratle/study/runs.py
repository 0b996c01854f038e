"""What a worker does: train one seed through some conditions' events, and score it on the way."""

import functools
import hashlib
import json
import math
import numbers
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

import gymnasium
import numpy as np

import ratle
from ratle.agent import Agent
from ratle.envs.making import layers
from ratle.envs.task import Task
from ratle.study import StudyError
from ratle.training.drivers import CompiledDriver, PythonDriver
from ratle_ir import Delta, RatleError


class Event(NamedTuple):
    """Train until `at`; then take the advice with this digest or, if there is none, be scored."""

    at: int
    advice: str = ""


class Score(NamedTuple):
    """The means over the test episodes at one point of a run, when it had had `advised` files."""

    at: int
    advised: int
    steps: int
    episodes: int
    means: dict[str, float]


@dataclass(frozen=True)
class Setup:
    """All that decides a run's numbers, but for its seed and its events."""

    env: str
    env_args: Mapping[str, Any]
    learner: str
    settings: Mapping[str, Any]
    unit: Literal["steps", "episodes"]
    eval_episodes: int
    eval_seed: int
    code: str  # what `code_digest` gave where the study was planned

    @contextmanager
    def agent(self, seed: int) -> Iterator[Agent]:
        agent = Agent(self.env, seed=seed, learner=self.learner, env_args=self.env_args, **self.settings)
        with agent.task.env, agent.task.eval_env:
            yield agent


class Branch(NamedTuple):
    """A condition's events, and the key under which its scores are stored."""

    key: str
    name: str
    events: tuple[Event, ...]


@dataclass(frozen=True)
class Job:
    """One seed of conditions that begin alike. What they have in common is trained once."""

    setup: Setup
    seed: int
    branches: tuple[Branch, ...]
    advice: Mapping[str, str]  # each delta's JSON, by digest


#: A finished run: its condition's key, its seed, and its scores.
Run = tuple[str, int, list[Score]]


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=repr).encode()).hexdigest()[:24]


def code_digest(task: Task) -> str:
    """A hash of the source that trains and scores an agent, the environment's own files included."""
    classes = {
        kind for layer in layers(task.env) for kind in type(layer).__mro__ if issubclass(kind, gymnasium.Env)
    }
    files = {getattr(sys.modules.get(kind.__module__), "__file__", None) for kind in classes}
    files.add(str(task.source).rpartition(":")[0])
    own = (Path(file) for file in files if file and file.endswith(".py"))
    return digest(
        [_runtime_digest(), gymnasium.__version__, np.__version__, sorted(set(map(_file_digest, own)))]
    )


@functools.cache
def _runtime_digest() -> list[str]:
    root = Path(ratle.__file__).parent
    onlookers = ("commands", "explain", "integrations", "report", "study", "teach")
    files = sorted(path for path in root.rglob("*.py") if path.relative_to(root).parts[0] not in onlookers)
    return [_file_digest(path) for path in (*files, Path(__file__))]


@functools.cache
def _file_digest(path: Path) -> str:
    return digest(path.read_text(encoding="latin-1"))


def work(job: Job) -> list[Run]:
    with job.setup.agent(job.seed) as agent:
        if code_digest(agent.task) != job.setup.code:
            raise StudyError(
                "a worker's copy of RATLE, Gymnasium, numpy or the environment differs from the one that "
                "the study was started with. Give every worker the same, and restart them"
            )
        return list(_follow(agent, job, list(job.branches), 0, []))


def _follow(agent: Agent, job: Job, branches: list[Branch], done: int, scores: list[Score]) -> Iterator[Run]:
    """Carry out the events after the first `done`, copying the agent where branches part."""
    while True:
        ways: dict[Event, list[Branch]] = defaultdict(list)
        for branch in branches:
            if len(branch.events) == done:
                yield branch.key, job.seed, scores
            else:
                ways[branch.events[done]].append(branch)
        if not ways:
            return
        *others, branches = ways.values()
        for other in others:
            twin = agent.copy()
            yield from _follow(twin, job, other, done + 1, scores + _happen(twin, job, other[0], done))
        scores, done = scores + _happen(agent, job, branches[0], done), done + 1


def _happen(agent: Agent, job: Job, branch: Branch, index: int) -> list[Score]:
    (at, advice), setup = branch.events[index], job.setup
    try:
        if agent.learner.learns and (more := at - getattr(agent, setup.unit)) > 0:
            agent.learn(**{setup.unit: more})
        if advice:
            agent.advise(_delta(job.advice[advice]))
            return []
        advised = sum(bool(event.advice) for event in branch.events[:index])
        means = measure(agent, setup.eval_episodes, setup.eval_seed)
        return [Score(at, advised, agent.steps, agent.episodes, means)]
    except RatleError as error:
        raise StudyError(f"condition `{branch.name}`, seed {job.seed}: {error}") from None


@functools.lru_cache(64)
def _delta(text: str) -> Delta:
    return Delta.model_validate_json(text)


def measure(agent: Agent, episodes: int, seed: int) -> dict[str, float]:
    """Each statistic's mean, over the test episodes that report it."""
    values = defaultdict(list)
    for driver in agent.play(episodes, seed):
        clock = driver.rollout.clock[0]
        values["return"].append(float(clock["score"]))
        values["length"].append(float(clock["length"]))
        for name, value in _final_info(driver).items():
            if isinstance(value, numbers.Real | np.bool_) and math.isfinite(value):
                values[f"info_{name}" if name in ("return", "length") else str(name)].append(float(value))
    return {name: math.fsum(each) / len(each) for name, each in values.items()}


def _final_info(driver: PythonDriver) -> Mapping[str, Any]:
    if not isinstance(driver, CompiledDriver):
        return driver.info
    tally = cast(Any, driver.env.unwrapped).world.tally
    return dict(zip(tally.dtype.names, tally.item(), strict=True))
