"""A teaching run's folder: the checkpoint, the editor's texts, and a record of where they belong."""

import os
import threading
import uuid
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from ratle.teach.texts import read_bytes
from ratle.training.checkpoints.folder import RunFolder, write_file
from ratle_ir import RatleError

TYPED, APPLIED, RECORD = "typed.rtl", "applied.rtl", "teaching.json"


class Record(BaseModel):
    """What `--resume` needs besides the agent and the texts. Only a teaching run's folder has one."""

    #: The browser files text under this while it can't reach the server.
    run: str = Field(default_factory=lambda: uuid.uuid4().hex)
    #: The browser keeps each port's storage apart, so a resumed run asks for the same one.
    port: int = Field(default=0, ge=0, le=65535)
    #: The teacher's own file, as a path from the folder.
    file: str | None = None
    #: The revision that was last loaded from that file or saved to it.
    base: str | None = None

    @classmethod
    def read(cls, folder: Path) -> "Record":
        try:
            return cls.model_validate_json(read_bytes(folder / RECORD) or "{}")
        except ValidationError:
            raise RatleError(
                f"`{folder / RECORD}` is damaged. Delete it, and name your advice file"
            ) from None

    def advice_file(self, folder: Path) -> Path | None:
        """The teacher's file. A folder may come from someone else, so it can name nothing but advice."""
        file = self.file and Path(os.path.normpath(folder.resolve() / self.file))
        if not file or file.resolve().suffix.lower() != ".rtl" or not file.parent.is_dir():
            return None
        return path_from(Path.cwd(), file)


def path_from(folder: Path, file: Path) -> Path:
    with suppress(ValueError):  # Windows has no path from one drive to another.
        return Path(os.path.relpath(file.parent.resolve() / file.name, folder.resolve()))
    return file.absolute()


class TeachingFolder:
    """Holds a run's folder, and makes it again if it is deleted. Any thread may use it."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder, self._mutex = folder, threading.RLock()
        self._written: dict[str, str] = {}

    @property
    def path(self) -> Path:
        return self._folder.path

    def held(self) -> RunFolder:
        """The folder to write in. If another run has taken the deleted one's name, that is a new one."""
        with self._mutex:
            if not self._folder.intact:
                lost = self._folder
                try:
                    self._folder = RunFolder.create(self.path)
                except RatleError:
                    self._folder = RunFolder.fresh(self.path.name, self.path.parent)
                lost.close()
                self._written.clear()
            return self._folder

    def keep(self, name: str, text: str) -> None:
        """Write a text into the folder, unless it is there already."""
        with self._mutex:
            path = self.held().path / name
            if self._written.get(name) != text or not path.exists():
                write_file(path, text.encode())
                self._written[name] = text

    def edited(self, name: str) -> bool:
        """Whether another program has changed a text since it was kept."""
        with self._mutex:
            path, written = self.held().path / name, self._written.get(name)
            return written is not None and read_bytes(path) not in (None, written.encode())

    def close(self) -> None:
        self._folder.close()
