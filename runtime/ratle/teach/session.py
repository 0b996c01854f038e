"""One agent being taught: it trains, and between slices of that it does what the page asks."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import ratlec
from ratle.agent import Agent
from ratle.explain.refine import refine
from ratle.teach.editing import Applied, Review, Source
from ratle.teach.notebook import APPLIED, TYPED, Notebook
from ratle.teach.stage import Stage
from ratle.teach.trainer import Trainer
from ratle.training.checkpoints.folder import RunFolder
from ratle.training.checkpoints.snapshot import Snapshot
from ratle_ir import RatleError

T = TypeVar("T")

#: How many times in a row advice can be undone. Each holds a copy of the agent and its replay.
UNDO_DEPTH = 10
#: Seconds between writes of the typed text.
KEEP_EVERY = 1.0


class Session:
    """Only the thread that calls `run` may touch the agent. Others go through `ask`."""

    def __init__(
        self, agent: Agent, source: Source, applied: Applied, notebook: Notebook, folder: RunFolder, pace: str
    ) -> None:
        self.agent, self.source, self.applied, self.notebook = agent, source, applied, notebook
        self.trainer, self.stage = Trainer(agent, folder, pace), Stage(agent)
        self.past: deque[tuple[Snapshot, Applied]] = deque(maxlen=UNDO_DEPTH)
        self.version = 0  # goes up whenever the advice changes
        self._stopping = False
        self._requests: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._keep_at = 0.0

    def ask(self, work: Callable[[], T]) -> "Future[T]":
        """Have the agent's thread do something at its next pause."""
        self._requests.put((work, future := Future[T]()))
        return future

    def stop(self) -> None:
        """End `run` at its next pause. This is safe in a signal handler, or from another thread."""
        self._stopping = True

    def refuse(self) -> None:
        """Turn away the requests that came too late for `run`."""
        while not self._requests.empty():
            _, future = self._requests.get()
            if future.set_running_or_notify_cancel():
                future.set_exception(RatleError("ratle-teach has stopped"))

    def run(self) -> None:
        """Train and answer until stopped, and then save."""
        try:
            while not self._stopping:
                self._answer(wait=self.trainer.work())
                if time.monotonic() >= self._keep_at:
                    self._keep_at = time.monotonic() + KEEP_EVERY
                    with suppress(RatleError):  # The next checkpoint fails alike, and the page says so.
                        self._keep_texts()
        finally:
            self._keep_texts()
        self.trainer.save()

    def _answer(self, wait: float) -> None:
        with suppress(Empty):
            for _ in range(max(1, self._requests.qsize())):
                work, future = self._requests.get(timeout=wait)
                if future.set_running_or_notify_cancel():
                    try:
                        future.set_result(work())
                    except Exception as error:
                        future.set_exception(error)

    def _keep_texts(self) -> None:
        self.notebook.keep(TYPED, self.notebook.typed)
        self.notebook.keep(APPLIED, self.applied.text)

    def review(self, text: str) -> Review:
        """What applying the text would do. This only reads, so any thread may call it."""
        return self.source.review(text, self.agent.advice, self.applied, self.agent.task)

    def apply(self, text: str) -> Review:
        """Make the agent's rules those of the text. Rules that it leaves as they were keep their weights."""
        review = self.review(text)
        if review.change is not None:
            before = self.agent.snapshot(), self.applied
            self.agent.advise(review.change, name=self.source.name)
            self.applied = Applied(text, review.compilation.unwrap())
            if review.added or review.removed:
                self.past.append(before)
            self._changed()
        return review

    def undo(self) -> None:
        """Go back to the agent as it was just before the last advice, or the last restart."""
        if not self.past:
            raise RatleError("there is nothing to undo")
        snapshot, self.applied = self.past.pop()
        self.agent.restore(snapshot)
        self._changed()

    def restart(self) -> None:
        """Forget all that has been learned, and keep the applied advice."""
        old, applied = self.agent, self.applied
        settings = old.settings.model_dump(exclude_unset=True)
        new = Agent(old.task, seed=old.seed, learner=old.learner_name, **settings)
        review = self.source.review(applied.text, new.advice, Applied(), old.task)
        if review.change is None or len(review.added) < len(old.advice.rules):
            new.advise(old.advice.model_copy(update={"forgets": ()}), name=self.source.name)
        else:
            new.advise(review.change, name=self.source.name)
        new.history.plan = old.history.plan
        self.past.append((old.snapshot(), applied))
        self.agent.restore(new.snapshot())
        self._changed()

    def _changed(self) -> None:
        self.version, self._keep_at = self.version + 1, 0.0
        self.stage.reconsider()
        self.trainer.carry_on()

    def save(self) -> str:
        self._keep_texts()
        self.trainer.save()
        return f"Saved the agent in {self.notebook.folder}, and the text in {self.notebook.save()}"

    def refined(self) -> str:
        """The advice as the agent would now write it."""
        if not self.agent.advice.rules:
            raise RatleError("there is no advice to refine: apply some rules first")
        return ratlec.decompile(refine(self.agent, ratlec.rebuild).advice)
