"""`--inbox`: a running agent takes each advice file or delta that appears in a folder."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import ratlec
from ratle.agent import Agent
from ratle.sources.reader import Reader
from ratle.training import Training
from ratle.training.checkpoints.folder import writing
from ratle_ir import RatleError

SUFFIXES = (".rtl", ".json", ".soar")
#: Seconds between looks. A file is read once it has not changed for that long.
POLL = 0.15


def warm_up(learner: str) -> None:
    """Load the compiler, and whatever kernels linking needs, so that the first file needn't wait for them."""
    rule = ratlec.compile_text("USE cart_pole IF Angle > 0 THEN NEVER PushLeft END")
    Agent("CartPole-v1", learner=learner).learn(1).advise(rule)


class Inbox:
    """Files stay where they are, and one that changes is read again."""

    def __init__(self, folder: Path, reader: Reader, say: Callable[[str], None]) -> None:
        self.folder, self.reader, self.say = folder, reader, say
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
        self._seen = dict(self._stamps())
        self._read: dict[Path, tuple[int, int]] = {}
        self._refused: dict[Path, str] = {}
        self._look_at = 0.0

    def deliver(self, training: Training[Agent]) -> None:
        if time.monotonic() < self._look_at:
            return
        before, self._seen = self._seen, dict(self._stamps())
        for path, stamp in sorted(self._seen.items(), key=lambda item: (item[1][0], item[0])):
            if before.get(path) == stamp != self._read.get(path):
                self._read[path] = stamp
                self._refused.pop(path, None)
                if self._take(path, training):
                    self._try_again(training)
        self._look_at = time.monotonic() + POLL

    def _try_again(self, training: Training[Agent]) -> None:
        """A file may have been refused only for want of a term that has now arrived."""
        for path in [path for path in self._refused if path in self._seen]:
            self._take(path, training)

    def _stamps(self) -> Iterator[tuple[Path, tuple[int, int]]]:
        for path in self.folder.glob("[!.]*"):
            with suppress(OSError):  # It has gone again.
                if path.suffix.lower() in SUFFIXES and path.is_file():
                    status = path.stat()
                    yield path, (status.st_mtime_ns, status.st_size)

    def _take(self, path: Path, training: Training[Agent]) -> bool:
        agent, stamp = training.agent, self._seen[path]
        if agent.history.inbox.get(path.name) == stamp:
            return False  # A resumed run that took a file again could undo later advice.
        try:
            linked = training.advise(self.reader.read(path, [agent.advice]), path.name)
        except RatleError as error:
            if self._refused.get(path) != str(error):
                self.say(
                    f"{error}\n`{path.name}` was not taken, and training goes on. Save it again to retry."
                )
            self._refused[path] = str(error)
            return False
        agent.history.inbox[path.name] = stamp
        self._refused.pop(path, None)
        if not linked.added and not linked.removed:
            self.say(f"{path.name} at step {agent.steps:,}: no new rules")
        return True
