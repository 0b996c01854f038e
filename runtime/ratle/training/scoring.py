"""A run's three kinds of evaluation: the periodic ones, those that confirm a goal, and the final one."""

import hashlib
import math
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ratle.errors import RunError
from ratle.network.forward import POLICY
from ratle.training.base_agent import BaseAgent
from ratle.training.drivers import FOREVER
from ratle.training.evaluation import LEAST_STEPS, Scores, Size, allowance, estimate, student
from ratle.training.history import Evaluation, Plan
from ratle.training.interrupts import Stopped, interruptible

#: How far past the evaluations' seeds are those that confirm a goal, and those of the final score.
CONFIRMING_SEEDS, FINAL_SEEDS = 2**28, 2**29
#: A confirmation checks after each so many episodes whether its interval is clear of the goal already.
DECISIVE = 50


class Scorer:
    """Sizes follow from the plan and the agent's history alone, so a resumed run scores as an unbroken one.

    Each method raises Stopped if Ctrl-C comes, or once `stopping` says so.
    """

    def __init__(self, agent: BaseAgent, plan: Plan, stopping: Callable[[], bool]) -> None:
        self.agent, self.plan, self._stopping = agent, plan, stopping
        self.longest = 0  # the steps of the longest episode of any evaluation
        self._policy: Any = None  # the one that `_scores` are of
        self._scores = self._new_scores(0)

    def periodic(self, deadline: float = math.inf) -> None:
        """Go on with an evaluation until the deadline, and once it is done add it to the history.

        A policy that has not changed keeps its episodes, and adds to them.
        """
        agent, history, policy = self.agent, self.agent.history, _digest(self.agent)
        horizon = self._horizon(agent.steps // 2)  # Many such evaluations share what training pays for.
        if self._policy != (agent.advice, policy) or self._scores.cut_at not in (None, horizon):
            self._policy, self._scores = (agent.advice, policy), self._new_scores(0)
        scores, size = self._scores, Size(self._periodic_steps(policy), self.plan.eval_episodes)
        scores.horizon = horizon
        if not self._play(scores, scores.episodes(size), lambda: time.perf_counter() > deadline):
            return
        before, history.reported = history.reported, (agent.episodes, float(agent.rollout.clock[0]["total"]))
        episodes, total = np.subtract(history.reported, before)
        row = Evaluation(
            step=agent.steps,
            episode=agent.episodes,
            mean_return=float(np.mean(scores.returns)),
            std_return=float(np.std(scores.returns)),
            eval_episodes=len(scores.returns),
            eval_steps=scores.steps,
            cut_at=scores.cut_at,
            train_seconds=history.train_seconds,
            cpu_seconds=history.cpu_seconds,
            arrivals=len(history.arrivals),
            policy=policy,
            train_return=total / episodes if episodes else None,
            **agent.learner.metrics(),
        )
        history.evaluations.append(row)

    def confirms(self, goal: float) -> bool:
        """Whether the policy reaches the goal on other episodes too: a few can be lucky.

        After a failure, training must pay for it before the next attempt.
        """
        agent, history = self.agent, self.agent.history
        if agent.steps < history.confirm_from:
            return False
        scores, size = self._new_scores(CONFIRMING_SEEDS), self._size()

        def is_decided() -> bool:
            if size.episodes or len(scores.returns) % DECISIVE:
                return False
            return not (found := estimate(scores.returns)).low < goal < found.high

        self._play(scores, scores.episodes(size), is_decided)
        if not scores.cut_at and statistics.fmean(scores.returns) >= goal:
            return True
        history.confirm_from = agent.steps + min(scores.steps, size.steps)
        return False

    def final(self) -> Scores:
        """On episodes that played no part in the run. One that only evaluates plays them whole."""
        scores = self._new_scores(FINAL_SEEDS)
        if not self.agent.steps:
            scores.horizon = FOREVER
        self._play(scores, scores.final_episodes(self._size()), lambda: False)
        return scores

    def _size(self) -> Size:
        return Size(allowance(self.agent.steps), self.plan.eval_episodes)

    def _horizon(self, trained: int) -> int:
        return FOREVER if self.plan.eval_episodes else allowance(trained)

    def _new_scores(self, offset: int) -> Scores:
        return Scores(self.agent, self.plan.eval_seed + offset, self._horizon(self.agent.steps))

    def _periodic_steps(self, policy: str) -> int:
        """What training has paid for since the last evaluation. New advice, or a new run, gets more."""
        history = self.agent.history
        if not history.evaluations:
            return LEAST_STEPS
        last = history.evaluations[-1]
        least = LEAST_STEPS // 2 if last.arrivals == len(history.arrivals) else LEAST_STEPS
        kept = last.eval_steps if last.policy == policy and not last.cut_at else 0
        return kept + allowance(self.agent.steps - last.step, least)

    def _play(self, scores: Scores, episodes: Iterator[Any], pause: Callable[[], bool]) -> bool:
        """Returns whether they were played to their end."""
        try:
            with interruptible():
                for _ in episodes:
                    self.longest = max(self.longest, scores.longest)
                    if self._stopping():
                        raise Stopped
                    if pause():
                        return False
        except RunError as error:
            raise RunError(
                f"in the evaluation after {self.agent.steps} steps of training: {error}"
            ) from error
        return True


def margin_of(row: Evaluation) -> float | None:
    """Half the width of the 95% confidence interval of its mean return, if it has two episodes."""
    if row.eval_episodes < 2:
        return None
    variance = row.std_return**2 / (row.eval_episodes - 1)
    return student(row.mean_return, variance, row.eval_episodes - 1, 0.95).margin if variance else 0.0


def _digest(agent: BaseAgent) -> str:
    """A hash of the weights that the agent plays with, and of how it chooses."""
    net = agent.network.net
    weights = (array[POLICY].tobytes() for array in (net.links, net.numbers, net.dense, net.standard))
    units = [x.tobytes() for x in agent.env_state.statistics.values() if agent.task.normalized]
    about = repr((agent.learner.tested.tolist(), len(agent.history.arrivals), agent.episode_limit))
    return hashlib.sha256(b"".join([about.encode(), *weights, *units])).hexdigest()[:16]
