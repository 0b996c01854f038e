"""The training loop: learn a little, then link, evaluate and save whatever is due."""

import functools
import math
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, Self

import numpy as np

import ratle_ir
from ratle.advice.fit import check_fit
from ratle.advice.linker import Linked, link
from ratle.errors import RunError
from ratle.network.forward import POLICY
from ratle.training import pacing
from ratle.training.base_agent import A, BaseAgent
from ratle.training.checkpoints.folder import RunFolder
from ratle.training.drivers import FOREVER
from ratle.training.history import Evaluation, Lesson, Plan
from ratle_ir import Delta, DeltaError

#: Seconds of learning between looks at the clock, the inbox and Ctrl-C.
SLICE = 0.05
#: Seconds between checkpoints; or, if that is longer, so many times what the last one took.
SAVE_EVERY, SAVE_SPACING = 3.0, 50
#: How far past the evaluations' seeds are those that confirm a solution, and those of the final score.
CONFIRMING_SEEDS, FINAL_SEEDS = 2**28, 2**29
#: A solution is confirmed on this many times an evaluation's episodes.
CONFIRMING = 3

Reason = Literal["budget", "target", "solved", "levelled", "fixed", "stopped"]


@dataclass(frozen=True)
class Outcome:
    """How a run ended. `final_returns` are of episodes that played no part in it, if they were played."""

    reason: Reason
    steps: int
    episodes: int
    train_seconds: float
    final_returns: tuple[float, ...]
    evaluations: tuple[Evaluation, ...]

    @property
    def final_return(self) -> float | None:
        return float(np.mean(self.final_returns)) if self.final_returns else None

    def to_json(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "episodes": self.episodes,
            "train_seconds": self.train_seconds,
            "final_return": self.final_return,
            "stopped_by": self.reason,
            "evaluations": [row.model_dump(exclude={"arrivals"}) for row in self.evaluations],
        }


class Training(Generic[A]):
    """Trains an agent under a plan: by default, the one that it was saved with.

    Call `run`, or `advance` again and again with other work in between. All that it knows is in
    `agent.history`, and neither evaluating nor saving changes the course of learning.
    `schedule` gives the count at which to evaluate next, after one at a given count. `only_evaluate`
    sets the plan's budget aside for this once.
    """

    def __init__(
        self,
        agent: A,
        plan: Plan | None = None,
        folder: RunFolder | None = None,
        *,
        schedule: Callable[[int], int] | None = None,
        only_evaluate: bool = False,
    ) -> None:
        self.agent, self.folder = agent, folder
        plan = plan or agent.history.plan or Plan()
        lessons = sorted(plan.lessons, key=lambda lesson: lesson.at)
        _check_lessons(agent, lessons)
        agent.history.plan = self._orders = plan.model_copy(update={"lessons": tuple(lessons)})
        self.schedule = schedule or functools.partial(pacing.next_evaluation, plan)
        self.budget = 0 if only_evaluate else plan.budget
        self.reason: Reason | None = None
        self.saved_step: int | None = None
        self.longest = 0  # the steps of the longest episode of any evaluation
        self._pace = 20.0  # steps a second, as far as we know
        self._save_at = 0.0
        self._policy: Any = None  # the one that was last evaluated, and its returns so far
        self._returns: list[float] = []
        self._doubted: Any = None  # the last one that was put to confirmation
        if lessons and not agent.choices:  # Points of a Box are needed before the advice that names them.
            agent.advise(Delta(ir_version=ratle_ir.IR_VERSION, actions=lessons[0].delta.actions))
        self._teach()

    @property
    def plan(self) -> Plan:
        """The plan, with the lessons that are still to come."""
        return self.agent.history.plan or self._orders

    @property
    def count(self) -> int:
        """The steps or episodes so far, whichever the plan counts."""
        return self.agent.steps if self.plan.unit == "steps" else self.agent.episodes

    @property
    def threshold(self) -> float | None:
        """The return that counts as solving the task, if the plan or the environment names one."""
        spec, target = self.agent.task.spec, self.plan.target_return
        return spec.reward_threshold if target is None and spec else target

    def run(self, watch: Callable[[Self], None] | None = None, *, final: bool = True) -> Outcome:
        """Train to the end, calling `watch` many times a second and after each evaluation."""
        with self.agent.task.borrowed():
            going = True
            while going:
                going = self.advance()
                if watch:
                    watch(self)
        return self.finish(final=final)

    def stop(self) -> None:
        """End the run at the next pause. This is safe in a signal handler, or from another thread."""
        self.reason = self.reason or "stopped"

    def advance(self, seconds: float = SLICE, most_steps: int = FOREVER) -> bool:
        """Work for about this long, on at most so many steps. Returns False once the run has ended."""
        if self.folder and time.perf_counter() >= self._save_at:
            self.save()
        if self.reason:
            return False
        self._teach()
        if self._evaluation_is_due():
            self._evaluate(time.perf_counter() + seconds)
        elif reason := self._reason_to_end():
            self.reason = reason
        elif most_steps > 0:
            self._learn(min(most_steps, max(1, int(self._pace * seconds))))
        return self.reason is None

    def finish(self, *, final: bool = True) -> Outcome:
        """Save, and unless the run was stopped, score the agent on fresh episodes."""
        self.save()
        agent, reason = self.agent, self.reason or "stopped"
        episodes = self.plan.eval_episodes if final and reason != "stopped" else 0
        returns = tuple(self._play(episodes, self.plan.eval_seed + FINAL_SEEDS)) if episodes else ()
        return Outcome(
            reason=reason,
            steps=agent.steps,
            episodes=agent.episodes,
            train_seconds=agent.history.train_seconds,
            final_returns=returns,
            evaluations=tuple(agent.history.evaluations),
        )

    def save(self) -> None:
        if self.folder:
            start = time.perf_counter()
            self.folder.save(self.agent)
            end = time.perf_counter()
            self.saved_step = self.agent.steps
            self._save_at = end + max(SAVE_EVERY, SAVE_SPACING * (end - start))

    def advise(self, delta: Delta, name: str = "") -> Linked:
        """Link advice now, unless that would leave a lesson still to come unable to be linked."""
        if self.plan.lessons:
            _check_lessons(self.agent, [Lesson(delta=delta), *self.plan.lessons])
        return self.agent.advise(delta, name=name)

    def evaluate(self) -> Evaluation:
        """Score the policy now, on the plan's episodes, and add that to the history."""
        self._evaluate(math.inf)
        return self.agent.history.evaluations[-1]

    def _evaluate(self, deadline: float) -> None:
        """Go on with the evaluation until the deadline. A policy that has not changed is not played again."""
        agent, history, policy = self.agent, self.agent.history, self._policy_now()
        if self._policy != policy:
            self._policy, self._returns = policy, []
        returns, episodes = self._returns, self.plan.eval_episodes
        for score in self._play(episodes - len(returns), self.plan.eval_seed + len(returns)):
            returns.append(score)
            if len(returns) < episodes and time.perf_counter() > deadline:
                return
        row = Evaluation(
            step=agent.steps,
            episode=agent.episodes,
            mean_return=float(np.mean(returns)),
            std_return=float(np.std(returns)),
            train_seconds=history.train_seconds,
            cpu_seconds=history.cpu_seconds,
            arrivals=len(history.arrivals),
        )
        history.evaluations.append(row)

    def _play(self, episodes: int, seed: int) -> Iterator[float]:
        try:
            for driver in self.agent.play(episodes, seed):
                now = driver.rollout.clock[0]
                self.longest = max(self.longest, int(now["length"]))
                yield float(now["score"])
        except RunError as error:
            raise RunError(
                f"in the evaluation after {self.agent.steps} steps of training: {error}"
            ) from error

    def _teach(self) -> None:
        while (lessons := self.plan.lessons) and lessons[0].at <= self.count:
            self.agent.advise(lessons[0].delta, name=lessons[0].name)
            self.agent.history.plan = self.plan.model_copy(update={"lessons": lessons[1:]})

    def _next_mark(self) -> int:
        last = self.agent.history.evaluations[-1]
        return self.schedule(last.step if self.plan.unit == "steps" else last.episode)

    def _evaluation_is_due(self) -> bool:
        history, budget = self.agent.history, self.budget
        if not history.evaluations or self.count >= self._next_mark():
            return True
        last = history.evaluations[-1]
        advised = last.arrivals != len(history.arrivals)
        if budget is not None and self.count >= budget:
            return advised or last.step != self.agent.steps
        return advised

    def _reason_to_end(self) -> Reason | None:
        plan, evaluations = self.plan, self.agent.history.evaluations
        if plan.target_return is not None and evaluations[-1].mean_return >= plan.target_return:
            return "target"
        if self.budget is not None:
            return "budget" if self.count >= self.budget else None
        if plan.lessons:
            return None
        if not self.agent.learner.learns:
            return "fixed"
        if evaluations[-1].step != self.agent.steps:
            return None
        reason = pacing.ending(evaluations, self.threshold, plan.eval_episodes)
        if reason == "solved" and not self._is_confirmed():
            return pacing.ending(evaluations, math.inf, plan.eval_episodes)
        return reason

    def _is_confirmed(self) -> bool:
        """Whether the policy reaches the threshold on more episodes too: a few can miss a rare disaster."""
        if self._doubted == (policy := self._policy_now()):
            return False
        self._doubted, plan = policy, self.plan
        returns = self._play(CONFIRMING * plan.eval_episodes, plan.eval_seed + CONFIRMING_SEEDS)
        return statistics.fmean(returns) >= (self.threshold or 0.0)

    def _policy_now(self) -> tuple[Any, ...]:
        """All that decides how the agent plays."""
        agent, net = self.agent, self.agent.network.net
        weights = (net.links[POLICY], net.dense[POLICY], net.standard[POLICY], agent.learner.tested)
        return (agent.advice, *(array.tobytes() for array in weights))

    def _learn(self, steps: int) -> None:
        """Learn from this many steps, or as far as the next thing that is due."""
        agent, plan = self.agent, self.plan
        until = min(self._next_mark(), self.budget or FOREVER, *(lesson.at for lesson in plan.lessons[:1]))
        before = agent.steps
        last_step, last_episode = (until, FOREVER) if plan.unit == "steps" else (FOREVER, until)
        agent.advance(0, 0)  # Compiling and rejoining an episode are not training.
        start, start_cpu = time.perf_counter(), time.process_time()
        agent.advance(min(last_step, before + steps), last_episode)
        seconds = time.perf_counter() - start
        agent.history.train_seconds += seconds
        agent.history.cpu_seconds += time.process_time() - start_cpu
        self._pace = min(4 * self._pace, (agent.steps - before) / seconds)


def _check_lessons(agent: BaseAgent, lessons: Sequence[Lesson]) -> None:
    """Refuse now any advice that could not be linked when it falls due."""
    advice = agent.advice
    for lesson in lessons:
        try:
            ratle_ir.verify(lesson.delta)
            check_fit(lesson.delta, agent.task)
            advice = link(advice, lesson.delta).advice
        except DeltaError as error:
            raise DeltaError(f"{lesson.name}: {error}" if lesson.name else str(error)) from None
