"""The one owner of the editor's text. Nothing writes over a version that the writer has not seen."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ratle.teach.folder import RECORD, TYPED, Record, TeachingFolder, path_from
from ratle.teach.texts import encoded_like, normalized, read_bytes, read_text, revision_of
from ratle.training.checkpoints.folder import write_file
from ratle_ir import RatleError
from ratlec.limits import MAX_BYTES


@dataclass(frozen=True)
class Version:
    text: str
    revision: str

    @classmethod
    def of(cls, text: str) -> "Version":
        return cls(text, revision_of(text))


class ConflictError(RatleError):
    """A write was refused, since it would have replaced `theirs`, which the writer has not seen."""

    def __init__(self, message: str, theirs: Version) -> None:
        super().__init__(message)
        self.theirs = theirs


class Draft:
    """The text, kept in the run's folder as it is typed and in the teacher's `file` on Save.

    Any thread may use it.
    """

    def __init__(self, text: str, folder: TeachingFolder, file: Path | None, record: Record) -> None:
        self.current, self.folder, self.file, self.record = Version.of(text), folder, file, record
        self._mutex = threading.RLock()

    @property
    def text(self) -> str:
        return self.current.text

    @property
    def unsaved(self) -> bool:
        """Whether the teacher's file lacks edits that have been made here."""
        return self.file is not None and (self.current.revision != self.record.base or not self.file.exists())

    def write(self, text: str, seen: str) -> Version:
        """Replace the revision `seen`. `keep` then makes that outlast the process."""
        new = Version.of(normalized(text))
        if len(new.text.encode()) > MAX_BYTES:
            raise RatleError(f"advice can have at most {MAX_BYTES:,} bytes")
        with self._mutex:
            self._notice_edits()
            if self.current.revision not in (seen, new.revision):
                raise ConflictError("the text has been changed elsewhere", self.current)
            self.current = new
        return new

    def keep(self) -> None:
        """Bring the run's folder up to date."""
        with self._mutex:
            self._notice_edits()
            self.folder.keep(TYPED, self.text)
            self.record.file = path_from(self.folder.path, self.file).as_posix() if self.file else None
            self.folder.keep(RECORD, self.record.model_dump_json(indent=2) + "\n")

    def _notice_edits(self) -> None:
        """An editor that saves the folder's copy is one more writer."""
        with suppress(RatleError):  # A folder that can't be used must not stop typing, or Save.
            if self.folder.edited(TYPED):
                self.current = Version.of(read_text(self.folder.path / TYPED) or "")
                self.folder.keep(TYPED, self.text)

    def changed_file(self) -> Version | None:
        """What the teacher's file holds, if that is a version which has not been seen here."""
        with self._mutex:
            text = read_text(self.file) if self.file else None
            if text is None or (theirs := Version.of(text)).revision == self.record.base:
                return None
            if theirs != self.current:
                return theirs
            self.record.base = theirs.revision
            return None

    def acknowledge(self, revision: str) -> None:
        """The teacher has seen this revision of their file, to load it or to overwrite it."""
        with self._mutex:
            self.record.base = revision

    def save(self, text: str) -> None:
        """Write the text, which must be the current one, to the teacher's file if they have one."""
        with self._mutex:
            self.write(text, seen="")
            if self.file is None:
                return
            if theirs := self.changed_file():
                raise ConflictError(f"{self.file} has been changed by another program", theirs)
            if read_text(self.file) != self.text:
                write_file(self.file, encoded_like(self.text, read_bytes(self.file) or b""))
            self.record.base = self.current.revision
