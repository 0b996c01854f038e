"""One run of our learner, through the public `Agent` alone."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

import ratle
import ratlec
from benchmarks.protocol import Counted, Experience, Referee, Run, Score
from benchmarks.suite.tasks import Task
from ratle_ir import Delta

#: Each condition's advice. `late` comes after half the steps that the same seed needs with none.
CONDITIONS = {"none": None, "rough": "rough", "late": "rough", "good": "good", "wrong": "wrong"}
#: Good advice has nothing to learn, so it is watched for this share of the cap.
WATCHED = 0.5
#: A policy counts as unchanged while it chooses the same on about so many observations.
PROBES = 400


@functools.cache
def advice(task: Task, quality: str) -> Delta:
    return ratlec.compile_file(task.source(quality))


def alone(task: Task, delta: Delta | None) -> ratle.Agent:
    agent = ratle.Agent(task.make, learner="advice-only")
    if delta:
        agent.advise(delta)
    return agent


def exact(task: Task, agent: ratle.Agent) -> float:
    return task.model().value(lambda: agent.predict(_states(task), deterministic=False)[0])


@functools.cache
def _states(task: Task) -> Any:
    seen, space = task.model().observations, task.make().observation_space
    return concatenate(space, seen, create_empty_array(space, len(seen)))


@functools.cache
def _probes(task: Task) -> list[Any]:
    """Observations from episodes that mostly follow the rough advice."""
    env, agent, seen = task.make(), alone(task, advice(task, "rough")), []
    env.action_space.seed(0)
    over, state, episode = True, None, 0
    for step in range(3 * PROBES):
        if over:
            observation, state, episode = env.reset(seed=episode)[0], None, episode + 1
        seen.append(observation)
        action, state = agent.predict(observation, state, deterministic=False)
        observation, _, *ends, _ = env.step(action if step % 5 else env.action_space.sample())
        over = any(ends)
    return seen[::3]


def scorer(task: Task, agent: ratle.Agent, referee: Referee) -> Callable[[], Score]:
    """Scores the agent's policy as it is at each call, and plays no episodes if it is as at the last."""
    last: list[Any] = [None, None]

    def play(count: int, seed: int) -> Any:
        returns = agent.evaluate(count, seed)
        return returns > 0 if task.successes else returns

    def score() -> Score:
        if task.model:
            return Score(exact(task, agent))
        choices = np.array([agent.predict(seen)[0] for seen in _probes(task)])
        if referee.is_spent() or not np.array_equal(choices, last[0]):
            last[:] = choices, referee.sample(play, task.episodes)
        return last[1]

    return score


def floor(task: Task, condition: str) -> float:
    quality = CONDITIONS.get(condition)
    return task.levels.floor(task.alone[quality]) if quality and task.goal is None else -math.inf


def train(task: Task, run: Run) -> Run:
    """Fill in the run's curve. Its advice comes at `run.advised_at`."""
    quality = CONDITIONS[run.method]
    pending = advice(task, quality) if quality else None
    _compile(task, quality, tuple(run.settings.items()))
    least = int(WATCHED * run.cap) if run.method == "good" else 0
    referee = Referee(run, task.target, floor=floor(task, run.method), interval=task.interval, least=least)
    agent = _agent(task, lambda: Counted(task.make(), referee.experience), run.seed, run.settings)
    score = scorer(task, agent, referee)
    while not referee.finished:
        if pending and referee.due >= run.advised_at:
            agent.learn(max(0, run.advised_at - referee.experience.steps))
            agent.advise(pending)
            pending = None
        agent.learn(max(0, referee.due - referee.experience.steps))
        referee.evaluate(score)
    return run


def _agent(task: Task, make: Callable[[], Any], seed: int, settings: Mapping[str, Any]) -> ratle.Agent:
    return ratle.Agent(make, eval_env=task.make, seed=seed, **settings)


@functools.cache
def _compile(task: Task, quality: str | None, settings: tuple[tuple[str, Any], ...]) -> None:
    """Take a few steps with another agent, so that no run's clock counts compiling or loading kernels."""
    agent = _agent(task, lambda: Counted(task.make(), Experience()), 0, dict(settings)).learn(2)
    if quality:
        agent.advise(advice(task, quality))
    agent.learn(2)
