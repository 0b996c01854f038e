"""One agent being taught: it trains, and between slices of that it does what the page asks."""

import os
import shlex
import subprocess
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from ratle.agent import Agent
from ratle.explain.refine import refine
from ratle.teach.draft import Draft
from ratle.teach.editing import Applied, Review, Source, as_change, digests
from ratle.teach.folder import APPLIED, TYPED
from ratle.teach.playback import Playback
from ratle.teach.trainer import IDLE, Trainer
from ratle.training.checkpoints.archive import CHECKPOINT
from ratle.training.checkpoints.snapshot import Snapshot
from ratle_ir import RatleError

T = TypeVar("T")

#: How many times in a row advice can be undone. Each holds a copy of the agent and its replay.
UNDO_DEPTH = 10
#: Seconds between looks at whether the run's folder is up to date.
KEEP_EVERY = 1.0

State = tuple[Snapshot, Applied]


class Session:
    """Only the thread that calls `run` may touch the agent. Others go through `ask`."""

    def __init__(
        self,
        agent: Agent,
        source: Source,
        applied: Applied,
        draft: Draft,
        pace: str,
        flags: Sequence[str] = (),
    ) -> None:
        """`flags` are those that `--resume` will need again."""
        self.agent, self.source, self.applied, self.draft = agent, source, applied, draft
        self.folder, self._flags = draft.folder, flags
        self.trainer, self.playback = Trainer(agent, self.folder, pace), Playback(agent)
        self.past: deque[State] = deque(maxlen=UNDO_DEPTH)
        self.undone: deque[State] = deque()
        self.version = 0  # goes up whenever the advice changes
        self._stopping = False
        self._requests: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._keep_at, self._saved_version = 0.0, 0

    @property
    def resume_command(self) -> str:
        file = [str(self.draft.file)] if self.draft.file else []
        words = ["ratle-teach", *file, "--resume", str(self.folder.path), *self._flags]
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)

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
                self._answer(wait=IDLE if self.playback.env.busy else self.trainer.work())
                if time.monotonic() >= self._keep_at:
                    self._keep_at = time.monotonic() + KEEP_EVERY
                    with suppress(RatleError):  # The next checkpoint fails alike, and the page says so.
                        self._keep_up()
        finally:
            self.draft.keep()
        self.checkpoint()

    def _answer(self, wait: float) -> None:
        with suppress(Empty):
            for _ in range(max(1, self._requests.qsize())):
                work, future = self._requests.get(timeout=wait)
                if future.set_running_or_notify_cancel():
                    try:
                        future.set_result(work())
                    except Exception as error:
                        future.set_exception(error)

    def _keep_up(self) -> None:
        self.draft.keep()
        if self._saved_version != self.version or not (self.folder.path / CHECKPOINT).exists():
            self.checkpoint()

    def checkpoint(self) -> None:
        """Write all that `--resume` needs."""
        self.draft.keep()
        self.trainer.save()
        self.folder.keep(APPLIED, self.applied.text)
        self._saved_version = self.version

    def review(self, text: str) -> Review:
        """What applying the text would do. This only reads, so any thread may call it."""
        return self.source.review(text, self.agent.advice, self.applied, self.agent.task)

    def apply(self, text: str) -> Review:
        """Make the agent's rules those of the text. Rules that it leaves as they were keep their weights."""
        review = self.review(text)
        if review.change is not None:
            before = self._state()
            self.agent.advise(review.change, name=self.source.name)
            self.applied = Applied(text, review.compilation.unwrap())
            if review.added or review.removed:
                self._remember(before)
            self._changed()
        return review

    def undo(self) -> None:
        """Go back to the agent as it was just before the last advice, or the last restart."""
        self._step_through(self.past, self.undone, "undo")

    def redo(self) -> None:
        """Go back to the agent as it was just before the last undo, with all that it had learned."""
        self._step_through(self.undone, self.past, "redo")

    def _step_through(self, source: deque[State], opposite: deque[State], verb: str) -> None:
        if not source:
            raise RatleError(f"there is nothing to {verb}")
        left = self._state()
        self.agent.restore(source[-1][0])
        _, self.applied = source.pop()
        opposite.append(left)
        self._changed()

    def _state(self) -> State:
        return self.agent.snapshot(), self.applied

    def _remember(self, state: State) -> None:
        self.past.append(state)
        self.undone.clear()

    def restart(self) -> None:
        """Forget all that has been learned, and keep the advice as it compiled when it was applied."""
        old, own = self.agent, self.applied.delta
        settings = old.settings.model_dump(exclude_unset=True)
        new = Agent(old.task, seed=old.seed, learner=old.learner_name, **settings)
        # The text's own delta has the actions' latest names, but may lack rules that came from elsewhere.
        whole = own if digests(own) == digests(old.advice) else old.advice
        new.advise(as_change(whole), name=self.source.name)
        new.history.plan = old.history.plan
        self._remember(self._state())
        self.agent.restore(new.snapshot())
        self._changed()

    def _changed(self) -> None:
        self.version += 1
        self.playback.choose_again()
        self.trainer.resume()

    def save(self, text: str) -> str:
        """The teacher's file comes first, so that trouble with the run's folder can't hold it up."""
        self.draft.save(text)
        try:
            self.checkpoint()
        except RatleError as error:
            if self.draft.file is None:
                raise
            raise RatleError(f"The text is saved in {self.draft.file}, but {error}") from error
        file = self.draft.file or self.folder.path / TYPED
        return f"Saved the agent in {self.folder.path}, and the text in {file}"

    def refined(self) -> str:
        """The advice as the agent would now write it."""
        if not (self.agent.advice.rules or self.agent.steps):
            raise RatleError("there is no advice to refine: apply some rules, or train, first")
        if any(rule.exact for rule in self.agent.advice.rules):
            raise RatleError("the page doesn't write Soar rules: `ratle-run --resume` writes refined.soar")
        return refine(self.agent).text
