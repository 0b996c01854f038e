"""What a worker does: train one seed through some conditions' events, and score it on the way."""

import functools
import hashlib
import json
import math
import numbers
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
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
from ratle.study.statistics import luck_of
from ratle.study.tasks import open_task
from ratle.training.drivers import CompiledDriver, PythonDriver
from ratle.training.evaluation import LEAST_STEPS, Scores, Size, allowance
from ratle_ir import Delta, RatleError


class Event(NamedTuple):
    """Train until `at`; then take the advice with this digest or, if there is none, be scored."""

    at: int
    advice: str = ""
    final: bool = False  # the score is a run's result, and by default gets more episodes


class Score(NamedTuple):
    """The means over the test episodes at one point of a run, when it had had `advised` files."""

    at: int
    advised: int
    steps: int
    episodes: int
    means: dict[str, float]
    luck: dict[str, list[float]]  # see `statistics.luck_of`
    eval_episodes: int
    cut_at: int | None


@dataclass(frozen=True)
class Setup:
    """All that decides a run's numbers, but for its seed and its events."""

    env: str
    env_args: Mapping[str, Any]
    learner: str
    settings: Mapping[str, Any]
    unit: Literal["steps", "episodes"]
    eval_episodes: int | None
    eval_seed: int
    horizon: int  # where test episodes are cut
    actions: str  # a delta's JSON, with the points of the action space if no advice names them in time
    code: str  # what `code_digest` gave where the study was planned

    @contextmanager
    def agent(self, seed: int) -> Iterator[Agent]:
        with open_task(self.env, self.env_args) as task:
            agent = Agent(task, seed=seed, learner=self.learner, **self.settings)
            if self.actions:
                agent.advise(_delta(self.actions))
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
    return [
        _file_digest(path) for path in (*files, Path(__file__), Path(__file__).with_name("statistics.py"))
    ]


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
            yield from _follow(
                twin, job, other, done + 1, scores + _happen(twin, job, other[0], done, scores)
            )
        scores, done = scores + _happen(agent, job, branches[0], done, scores), done + 1


def _happen(agent: Agent, job: Job, branch: Branch, index: int, earlier: list[Score]) -> list[Score]:
    (at, advice, final), setup = branch.events[index], job.setup
    try:
        if agent.learner.learns and (more := at - getattr(agent, setup.unit)) > 0:
            agent.learn(**{setup.unit: more})
        if advice:
            agent.advise(_delta(job.advice[advice]))
            return []
        advised = sum(bool(event.advice) for event in branch.events[:index])
        if not agent.learner.learns and earlier and earlier[-1].advised == advised:
            return [earlier[-1]._replace(at=at)]
        scores = Scores(agent, setup.eval_seed, setup.horizon)
        values = measure(_test_episodes(scores, setup, final, earlier[-1].steps if earlier else 0))
        means = {name: math.fsum(each.values()) / len(each) for name, each in values.items()}
        luck = {name: luck_of(each) for name, each in values.items()}
        return [
            Score(at, advised, agent.steps, agent.episodes, means, luck, len(scores.returns), scores.cut_at)
        ]
    except RatleError as error:
        raise StudyError(f"condition `{branch.name}`, seed {job.seed}: {error}") from None


@functools.lru_cache(64)
def _delta(text: str) -> Delta:
    return Delta.model_validate_json(text)


def _test_episodes(scores: Scores, setup: Setup, final: bool, last_scored: int) -> Iterator[PythonDriver]:
    """By default, as many as training has paid for. Their luck can't be told from fewer than two."""
    agent = scores.agent
    if final or not agent.learner.learns:
        return scores.final_episodes(Size(allowance(agent.steps), setup.eval_episodes, fewest=2))
    steps = allowance(agent.steps - last_scored, LEAST_STEPS // 2)
    return scores.episodes(Size(steps, setup.eval_episodes, fewest=2))


def measure(episodes: Iterable[PythonDriver]) -> dict[str, dict[int, float]]:
    """Each statistic's value, in each of these episodes that reports it."""
    values: dict[str, dict[int, float]] = defaultdict(dict)
    for episode, driver in enumerate(episodes):
        clock = driver.rollout.clock[0]
        values["return"][episode] = float(clock["score"])
        values["length"][episode] = float(clock["length"])
        for name, value in _final_info(driver).items():
            if isinstance(value, numbers.Real | np.bool_) and math.isfinite(value):
                values[f"info_{name}" if name in ("return", "length") else str(name)][episode] = float(value)
    return values


def _final_info(driver: PythonDriver) -> Mapping[str, Any]:
    if not isinstance(driver, CompiledDriver):
        return driver.info
    tally = cast(Any, driver.env.unwrapped).world.tally
    return dict(zip(tally.dtype.names, tally.item(), strict=True))
