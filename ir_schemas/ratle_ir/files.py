"""Deltas as JSON text and files."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import ValidationError

from ratle_ir.collector import collector_paused
from ratle_ir.delta import IR_VERSION, Delta
from ratle_ir.errors import DeltaError
from ratle_ir.verify import verify

#: The size of the largest delta file that is read.
MAX_BYTES = 256_000_000
_ALWAYS = ("ir_version", "inputs", "actions", "units", "links")


def dumps(delta: Delta) -> str:
    """JSON with one input, unit, link or rule to a line. Fields that hold their default are left out."""
    encode = json.JSONEncoder(
        ensure_ascii=False, allow_nan=False, check_circular=False, default=_entries
    ).encode
    lines = []
    for key, field in Delta.model_fields.items():
        value = getattr(delta, key)
        if isinstance(value, tuple) and value:
            entries = ",\n  ".join(map(encode, value))
            lines.append(f' "{key}": [\n  {entries}\n ]')
        elif value != field.default or key in _ALWAYS:
            lines.append(f' "{key}": {encode(value)}')
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _entries(entry: Any) -> dict[str, Any]:
    shape: type = type(entry)
    return {name: value for name, default in _defaults(shape) if (value := getattr(entry, name)) != default}


@cache
def _defaults(shape: Any) -> list[tuple[str, Any]]:
    """Each field, with the value at which it is left out. A few are always written."""
    listed = sorted(fields(shape), key=lambda field: field.name not in ("id", "kind"))
    return [(f.name, ... if f.name in ("kind", "low", "high") else f.default) for f in listed]


@collector_paused()
def loads(text: str | bytes) -> Delta:
    """Read and verify a delta, or raise DeltaError naming the place and the cause."""
    try:
        data = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise DeltaError(f"not a delta, or one that was cut short or damaged: {where}: {error.msg}") from None
    except UnicodeDecodeError:
        raise DeltaError("not a delta: it is not UTF-8 text") from None
    except (RecursionError, ValueError):
        raise DeltaError("not a delta: it nests too deeply, or holds a number that is too long") from None
    _check_version(data)
    try:
        delta = Delta.model_validate(data)
    except ValidationError as error:
        raise DeltaError(_explain(error)) from None
    verify(delta)
    return delta


def load(path: str | Path) -> Delta:
    try:
        with Path(path).open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > MAX_BYTES
            data = b"" if too_large else file.read(MAX_BYTES + 1)
        if too_large or len(data) > MAX_BYTES:
            raise DeltaError(f"a delta may have at most {MAX_BYTES:,} bytes")
        return loads(data)
    except OSError as error:
        raise DeltaError(f"cannot read `{path}`: {error.strerror}") from None
    except DeltaError as error:
        raise DeltaError(f"{path}: {error}") from None


def _check_version(data: object) -> None:
    version = data.get("ir_version") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise DeltaError("not a delta: it needs an `ir_version`, a whole number from 1 up")
    if version > IR_VERSION:
        raise DeltaError(
            f"it has ir_version {version}, and this RATLE reads up to {IR_VERSION}: upgrade RATLE"
        )


def _explain(error: ValidationError) -> str:
    first, *others = error.errors(include_url=False, include_input=False, include_context=False)
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])[1:]
    causes = {
        "extra_forbidden": "a delta has no such key",
        "unexpected_keyword_argument": "a delta has no such key",
        "recursion_loop": "this nests too deeply",
    }
    if first["type"] == "value_error" and not place:  # a migration's, which names its own place
        return first["msg"].removeprefix("Value error, ")
    cause = causes.get(first["type"], first["msg"][0].lower() + first["msg"][1:300])
    return f"{place[:200]}: {cause}" + (f" (and {len(others)} more)" if others else "")


def schema() -> str:
    """The JSON Schema of a delta, as delta.schema.json holds it."""
    document = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Delta.model_json_schema()}
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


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
