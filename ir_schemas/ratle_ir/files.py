"""Deltas as JSON text and files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pydantic import ValidationError

from ratle_ir.delta import Delta
from ratle_ir.errors import DeltaError
from ratle_ir.verify import verify


def dumps(delta: Delta) -> str:
    return delta.model_dump_json(exclude_none=True) + "\n"


def loads(text: str | bytes) -> Delta:
    try:
        delta = Delta.model_validate_json(text)
    except ValidationError as error:
        raise DeltaError(str(error)) from None
    verify(delta)
    return delta


def load(path: str | Path) -> Delta:
    return loads(Path(path).read_bytes())


@contextmanager
def write_atomically(path: str | Path) -> Iterator[BinaryIO]:
    """Give a binary file that takes the place of `path` once the block has ended without an error.

    Until then, and after any failure, `path` is as it was. Failures to write raise OSError.
    """
    target = Path(path).resolve()
    if target.exists() and not target.is_file():  # A device or a pipe can't be replaced.
        with target.open("wb") as stream:
            yield stream
        return
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
