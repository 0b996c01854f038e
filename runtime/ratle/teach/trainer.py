"""Training behind the page: in short slices, at the pace that the teacher chose, and without an end."""

import math
import time
from collections import deque

from ratle.agent import Agent
from ratle.teach.folder import TeachingFolder
from ratle.teach.options import PACES
from ratle.training import Training, pacing
from ratle.training.drivers import FOREVER
from ratle.training.history import Plan
from ratle_ir import RatleError

#: Seconds of work between looks at what the page wants, and of waiting when there is no work.
SLICE, IDLE = 0.01, 0.03
#: The seconds between evaluations that we aim at, and the share of the time that they may take at full pace.
EVALUATE_EVERY, EVALUATION_SHARE = 0.5, 0.04
#: Seconds of evaluation, after each advice, before that share applies. The curve moves fastest then.
FREE_EVALUATION = 0.25


class Trainer:
    """`fault` says what has stopped training, until the advice or the pace is changed."""

    def __init__(self, agent: Agent, folder: TeachingFolder, pace: str) -> None:
        old = agent.history.plan or Plan()
        plan = Plan(eval_episodes=old.eval_episodes, eval_seed=old.eval_seed)
        self.agent, self._folder = agent, folder
        self.training = Training(agent, plan, folder.held(), schedule=self._next_evaluation)
        self.training.budget = FOREVER
        self._evaluating = self._last_evaluation = 0.0  # seconds in this one so far, and in all of the last
        self._progress: deque[tuple[float, int]] = deque(maxlen=8)  # when, and how many steps by then
        self.pace = pace
        self.resume()

    def resume(self, pace: str | None = None) -> None:
        """Go on after a change of advice or of pace."""
        self.pace, self.fault = pace or self.pace, ""
        self._steps_due, self._last_slice, self._free_evaluation = 0.0, time.monotonic(), FREE_EVALUATION
        self._progress.clear()

    @property
    def speed(self) -> float:
        """Steps a second, by the clock, over the last two seconds."""
        if len(self._progress) < 2:
            return 0.0
        (start, first), (end, last) = self._progress[0], self._progress[-1]
        return (last - first) / (end - start)

    def work(self) -> float:
        """Do a slice of whatever is due. Returns how many seconds to wait before the next."""
        now, rate, history = time.monotonic(), PACES[self.pace], self.agent.history
        if not self._progress or now >= self._progress[-1][0] + 0.25:
            self._progress.append((now, self.agent.steps))
        earned = min(self._steps_due + rate * (now - self._last_slice), rate / 4)
        self._steps_due, self._last_slice = FOREVER if math.isinf(rate) else earned, now
        may_learn = self.agent.learner.learns and self._steps_due >= max(1, min(rate * IDLE, 1000))
        scored = history.evaluations and history.evaluations[-1].arrivals == len(history.arrivals)
        if self.fault or (scored and not may_learn):
            return IDLE
        try:
            self._advance()
        except RatleError as error:
            self.fault = str(error)
        return 0.0

    def _advance(self) -> None:
        start, evaluations = time.monotonic(), self.agent.history.evaluations
        steps, scores, saved = self.agent.steps, len(evaluations), self.training.saved_step
        self.training.folder = self._folder.held()
        self.training.advance(SLICE, int(self._steps_due))
        self._steps_due -= self.agent.steps - steps
        if (self.agent.steps, self.training.saved_step) == (steps, saved):
            self._evaluating += time.monotonic() - start
        if len(evaluations) > scores:
            self._free_evaluation -= self._evaluating
            self._last_evaluation, self._evaluating = self._evaluating, 0.0

    def _next_evaluation(self, step: int) -> int:
        """At least as often as `ratle-run` would, if time allows. Gaps grow slowly with the run."""
        seconds = self.agent.history.train_seconds
        rate = min(PACES[self.pace], self.agent.steps / seconds if seconds else 1e6)
        usual = pacing.next_evaluation(self.training.plan, step) - step
        wanted = min(usual, max(rate * EVALUATE_EVERY, step / 200))
        share = EVALUATION_SHARE if self.pace == "full" and self._free_evaluation < 0 else 1.0
        return step + int(max(1, wanted, rate * self._last_evaluation / share))

    def save(self) -> None:
        self.training.folder = self._folder.held()
        self.training.save()
