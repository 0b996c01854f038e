"""A run's folder, which one process at a time may write."""

import csv
import io
import itertools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import filelock

from ratle.errors import CheckpointError
from ratle.training.base_agent import BaseAgent
from ratle.training.checkpoints import archive
from ratle.training.checkpoints.archive import CHECKPOINT
from ratle.training.checkpoints.snapshot import capture
from ratle_ir.files import write_atomically

METRICS = "metrics.csv"
#: What a run writes. A new run refuses a folder that has any of them.
OUTPUTS = (CHECKPOINT, METRICS, "report.html", "trained.json", "refined.json", "refined.rtl", "refined.soar")
COLUMNS = (
    "step",
    "episode",
    "mean_return",
    "std_return",
    "train_seconds",
    "eval_episodes",
    "cut_at",
    "train_return",
    "loss",
    "policy_changes",
    "changed_at",
)


class RunFolder:
    """Holds the folder's lock until it is closed, or its process ends in any way."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        """Take a folder, whatever it holds, and make it if need be."""
        self.path = Path(path)
        self._lock = filelock.FileLock(self.path / ".lock", blocking=False, thread_local=False)
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire()
            except filelock.Timeout:
                raise CheckpointError(f"another run is using `{self.path}`") from None
            self._lock_file = Path(self._lock.lock_file).stat()
            for name in OUTPUTS:
                for draft in self.path.glob(f".{name}.*.tmp"):  # left by a process that was killed
                    draft.unlink()

    @classmethod
    def create(cls, path: str | os.PathLike[str]) -> Self:
        """Take a folder for a new run."""
        folder = cls(path)
        if found := next((name for name in OUTPUTS if (folder.path / name).exists()), None):
            folder.close()
            hint = f"Continue it with --resume {path}, or choose" if found == CHECKPOINT else "Choose"
            raise CheckpointError(f"`{path}` already holds a run's {found}. {hint} another folder")
        return folder

    @classmethod
    def fresh(cls, name: str, parent: str | os.PathLike[str] = "runs") -> Self:
        """Take the next new folder of runs/NAME-1, runs/NAME-2 and so on."""
        stem = re.sub(r"[^\w-]+", "-", Path(name).name.partition(".py:")[0]).strip("-")[:60] or "run"
        with writing(Path(parent)):
            Path(parent).mkdir(parents=True, exist_ok=True)
            taken = (path.name.removeprefix(f"{stem}-") for path in Path(parent).glob(f"{stem}-*"))
            numbers = itertools.count(1 + max((int(text) for text in taken if text.isdecimal()), default=0))
            while True:
                try:
                    (path := Path(parent, f"{stem}-{next(numbers)}")).mkdir()
                    return cls(path)
                except FileExistsError:
                    continue

    def save(self, agent: BaseAgent) -> None:
        """Write the checkpoint, and metrics.csv if there have been evaluations."""
        with writing(self.path / CHECKPOINT):
            archive.write(capture(agent, copy=False), self.path / CHECKPOINT)
        if agent.history.evaluations or (self.path / METRICS).exists():
            rows = [[getattr(row, column) for column in COLUMNS] for row in agent.history.evaluations]
            csv.writer(text := io.StringIO(), lineterminator="\n").writerows([COLUMNS, *rows])
            write_file(self.path / METRICS, text.getvalue().encode())

    @property
    def intact(self) -> bool:
        """Whether the path still leads to the folder that was taken, which may have been deleted since."""
        try:
            return os.path.samestat(self._lock_file, Path(self._lock.lock_file).stat())
        except OSError:
            return False

    def close(self) -> None:
        self._lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Explain a failure to write, such as a full disk."""
    try:
        yield
    except FileExistsError:
        raise CheckpointError(f"`{path}` is a file, and a folder is needed") from None
    except OSError as error:
        raise CheckpointError(f"can't write `{path}`: {error.strerror or error}") from error


def write_file(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace a file in one step, or leave it as it was and say why."""
    with writing(Path(path)), write_atomically(Path(path)) as file:
        file.write(content)
