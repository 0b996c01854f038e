"""Where the teacher's text is kept: in the run's folder as it is typed, and in their own file on Save."""

from pathlib import Path

from ratle.training.checkpoints.folder import write_file
from ratle_ir import RatleError
from ratlec import files
from ratlec.report import Fault

TYPED, APPLIED = "typed.rtl", "applied.rtl"


def read_text(path: Path) -> str | None:
    """A source file's text with plain line ends, or None if there is no such file."""
    try:
        return files.read(path).replace("\r\n", "\n").replace("\r", "\n") if path.exists() else None
    except Fault as fault:
        raise RatleError(f"{fault.message}: {fault.hint}") from None


class Notebook:
    """`typed` is what the editor holds. Any thread may set it."""

    def __init__(self, typed: str, folder: Path, file: Path | None) -> None:
        self.typed, self.folder, self.file = typed, folder, file
        self.in_file = read_text(file) if file else None
        self._kept: dict[str, str] = {}

    def keep(self, name: str, text: str) -> None:
        """Write a text into the run's folder, unless it is there already."""
        if self._kept.get(name) != text:
            write_file(self.folder / name, text.encode())
            self._kept[name] = text

    def save(self) -> Path:
        """Write the text to the teacher's file, if they named one and nothing else has changed it."""
        self.keep(TYPED, text := self.typed)
        if self.file is None:
            return self.folder / TYPED
        if read_text(self.file) not in (self.in_file, text, None):
            raise RatleError(
                f"{self.file} has been changed by another program, so it was left alone. "
                f"Your text is in {self.folder / TYPED}"
            )
        if text != self.in_file or not self.file.exists():
            write_file(self.file, text.encode())
        self.in_file = text
        return self.file
