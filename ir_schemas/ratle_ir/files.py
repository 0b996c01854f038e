"""Deltas as JSON text and files."""

from pathlib import Path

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
