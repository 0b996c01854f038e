"""The training loop: learn a little, then link, evaluate and save whatever is due."""

import functools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, Literal, Self

import numpy as np

import ratle_ir
from ratle.advice.fit import check_fit
from ratle.advice.linker import Linked, link
from ratle.training import pacing
from ratle.training.base_agent import A, BaseAgent
from ratle.training.checkpoints.folder import RunFolder
from ratle.training.drivers import FOREVER
from ratle.training.evaluation import estimate
from ratle.training.history import Evaluation, Lesson, Plan
from ratle.training.interrupts import Stopped, interruptible
from ratle.training.scoring import Scorer
from ratle.training.threshold import registered_threshold
from ratle_ir import Delta, DeltaError

#: Seconds of learning between looks at the clock, the inbox and Ctrl-C.
SLICE = 0.05
#: Seconds between checkpoints; or, if that is longer, so many times what the last one took.
SAVE_EVERY, SAVE_SPACING = 3.0, 50

Reason = Literal["budget", "target", "solved", "levelled", "fixed", "stopped"]


@dataclass(frozen=True)
class Outcome:
    """How a run ended. `final_returns` are of episodes that played no part in it, if they were played.

    `final_cut_at` says after how many steps they were cut, if one was too long to play whole.
    """

    reason: Reason
    steps: int
    episodes: int
    train_seconds: float
    final_returns: tuple[float, ...]
    evaluations: tuple[Evaluation, ...]
    final_cut_at: int | None = None

    @property
    def final_return(self) -> float | None:
        return float(np.mean(self.final_returns)) if self.final_returns else None

    @property
    def final_margin(self) -> float | None:
        """Half the width of the final return's 95% confidence interval."""
        return estimate(self.final_returns).margin if len(self.final_returns) > 1 else None

    def to_json(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "episodes": self.episodes,
            "train_seconds": self.train_seconds,
            "final_return": self.final_return,
            "final_margin": self.final_margin,
            "final_episodes": len(self.final_returns),
            "final_cut_at": self.final_cut_at,
            "stopped_by": self.reason,
            "evaluations": [row.model_dump(exclude={"arrivals", "policy"}) for row in self.evaluations],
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
        self.schedule = schedule
        self.budget = 0 if only_evaluate else plan.budget
        self.reason: Reason | None = None
        self.saved_step: int | None = None
        self.scorer = Scorer(agent, plan, lambda: self.reason == "stopped")
        self._pace = 20.0  # steps a second, as far as we know
        self._save_at = 0.0
        if lessons and not agent.choices:  # Points of a Box are needed before the advice that names them.
            first = lessons[0].delta
            agent.advise(
                Delta(ir_version=ratle_ir.IR_VERSION, actions=first.actions, controls=first.controls)
            )
        self._teach()

    @property
    def plan(self) -> Plan:
        """The plan, with the lessons that are still to come."""
        return self.agent.history.plan or self._orders

    @property
    def count(self) -> int:
        """The steps or episodes so far, whichever the plan counts."""
        return self.agent.steps if self.plan.unit == "steps" else self.agent.episodes

    @functools.cached_property
    def threshold(self) -> float | None:
        """The return that counts as solving the task: the plan's, or the registered one if it holds."""
        if self.plan.target_return is not None:
            return self.plan.target_return
        return registered_threshold(self.agent.task.eval_env, self.agent.settings.episode_limit)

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
        self.reason = "stopped"

    def advance(self, seconds: float = SLICE, most_steps: int = FOREVER) -> bool:
        """Work for about this long, on at most so many steps. Returns False once the run has ended."""
        if self.folder and time.perf_counter() >= self._save_at:
            self.save()
        if self.reason:
            return False
        self._teach()
        with self._stoppable():
            if self._evaluation_is_due():
                self.scorer.periodic(time.perf_counter() + seconds)
            elif reason := self._reason_to_end():
                self.reason = self.reason or reason
            elif most_steps > 0:
                self._learn(min(most_steps, max(1, int(self._pace * seconds))))
        return self.reason is None

    def finish(self, *, final: bool = True) -> Outcome:
        """Save, and unless the run is stopped, score the agent on fresh episodes."""
        self.save()
        agent, scores = self.agent, None
        if final and self.reason not in (None, "stopped"):
            with self._stoppable():
                scores = self.scorer.final()
        return Outcome(
            reason=self.reason or "stopped",
            steps=agent.steps,
            episodes=agent.episodes,
            train_seconds=agent.history.train_seconds,
            final_returns=tuple(scores.returns) if scores else (),
            evaluations=tuple(agent.history.evaluations),
            final_cut_at=scores.cut_at if scores else None,
        )

    @contextmanager
    def _stoppable(self) -> Iterator[None]:
        try:
            yield
        except Stopped:
            self.stop()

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
        self.scorer.periodic()
        return self.agent.history.evaluations[-1]

    def _teach(self) -> None:
        while (lessons := self.plan.lessons) and lessons[0].at <= self.count:
            self.agent.advise(lessons[0].delta, name=lessons[0].name)
            self.agent.history.plan = self.plan.model_copy(update={"lessons": lessons[1:]})

    def _next_mark(self) -> int:
        """An evaluation that would cut the training episode short waits for its end."""
        waits = not self.agent.task.interruptible and self.agent.rollout.clock[0]["playing"]
        return max(self._scheduled(), self.count + 1) if waits else self._scheduled()

    def _scheduled(self) -> int:
        last = self.agent.history.evaluations[-1]
        if self.schedule is None:
            return pacing.next_evaluation(self.plan, pacing.paid_for(self.plan, last))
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
        if self._has_reached_target():
            return "target"
        if self.budget is not None:
            return "budget" if self.count >= self.budget else None
        if plan.lessons:
            return None
        if not self.agent.learner.learns:
            return "fixed"
        if evaluations[-1].step != self.agent.steps:
            return None
        reason = pacing.ending(evaluations, self.threshold)
        if reason == "solved" and not self.scorer.confirms(self.threshold or 0.0):
            return pacing.ending(evaluations, math.inf)
        return reason

    def _has_reached_target(self) -> bool:
        """An evaluation of the default size may have few episodes, so its word is not enough."""
        target, last = self.plan.target_return, self.agent.history.evaluations[-1]
        if target is None or last.mean_return < target or last.cut_at:
            return False
        return bool(self.plan.eval_episodes) or (
            last.step == self.agent.steps and self.scorer.confirms(target)
        )

    def _learn(self, steps: int) -> None:
        """Learn from this many steps, or as far as the next thing that is due."""
        agent, plan = self.agent, self.plan
        until = min(self._next_mark(), self.budget or FOREVER, *(lesson.at for lesson in plan.lessons[:1]))
        before = agent.steps
        last_step, last_episode = (until, FOREVER) if plan.unit == "steps" else (FOREVER, until)
        with interruptible():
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
