"""A snapshot as one file: an uncompressed zip of JSON and .npy members, sealed with their hash."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

import ratle_ir
from ratle.envs.task import Source, Task
from ratle.errors import CheckpointError, RunError
from ratle.training.base_agent import A
from ratle.training.checkpoints.migrations import FORMAT, Saved, migrate
from ratle.training.checkpoints.snapshot import Header, Snapshot, check_names, rebuild
from ratle_ir import Delta, DeltaError
from ratle_ir.files import write_atomically

Content = bytes | memoryview
CHECKPOINT = "checkpoint.npz"
HEADER, ADVICE, SEAL = "agent.json", "advice.json", "sha256"
_DAMAGE = (zipfile.BadZipFile, ValueError, LookupError, TypeError, EOFError, RuntimeError, AssertionError)


def write(snapshot: Snapshot, path: Path) -> None:
    """Replace the file in one step, or raise and leave it as it was."""
    if not all(np.isfinite(snapshot.arrays[f"network/{name}"]).all() for name in ("links", "dense")):
        step = snapshot.arrays["rollout/clock.steps"][0]
        raise RunError(f"at step {step}, the network's weights are no longer finite; a lower `rate` may help")
    with write_atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, pieces in _members(snapshot):
            entry = zipfile.ZipInfo(name)
            entry.file_size = sum(map(len, pieces))
            with archive.open(entry, "w") as member:
                member.writelines(pieces)
        archive.writestr(zipfile.ZipInfo(SEAL), _seal(archive))


def _members(snapshot: Snapshot) -> Iterator[tuple[str, Sequence[Content]]]:
    """Each member's content, in pieces, so that a large replay is written without being copied."""
    yield HEADER, [snapshot.header.model_dump_json().encode()]
    yield ADVICE, [ratle_ir.dumps(snapshot.advice).encode()]
    for name, array in snapshot.arrays.items():
        whole, head = np.ascontiguousarray(array), io.BytesIO()
        np.lib.format.write_array_header_1_0(head, np.lib.format.header_data_from_array_1_0(whole))
        yield f"{name}.npy", [head.getvalue(), whole.reshape(-1).view(np.uint8).data]


def _seal(archive: zipfile.ZipFile) -> bytes:
    """A hash of the members' checksums. The zip holds each member to its checksum, which an editor renews."""
    listing = [
        (entry.filename, entry.file_size, entry.CRC) for entry in archive.infolist() if entry.filename != SEAL
    ]
    return hashlib.sha256(json.dumps(listing).encode()).hexdigest().encode()


def read(path: Path) -> Snapshot:
    """The snapshot in a file that is whole and as it was written, by this release or an earlier one."""
    with _refusing(path):
        migrate(saved := _unpack(path))
        header = Header.model_validate(saved.header)
        _check_fields(header, saved.header)
        return Snapshot(header, saved.advice, saved.arrays)


def _check_fields(parsed: Any, saved: Any, place: str = "") -> None:
    """Refuse a header in which pydantic has filled in a field, or passed over one. Deltas have defaults."""
    if isinstance(parsed, BaseModel) and not isinstance(parsed, Delta):
        fields = type(parsed).model_fields
        check_names("field", [place + name for name in saved], [place + name for name in fields])
        for name, value in parsed:
            _check_fields(value, saved[name], f"{place}{name}.")
    elif isinstance(parsed, list | tuple):
        for item, saved_item in zip(parsed, saved, strict=True):
            _check_fields(item, saved_item, place)


def _unpack(path: Path) -> Saved:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > path.stat().st_size or any(
            member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()
        ):
            raise CheckpointError("it has been packed again since it was saved")
        members = {name: archive.read(name) for name in archive.namelist()}
        header = json.loads(members.pop(HEADER))
        if header["format"] not in range(1, FORMAT + 1):
            raise CheckpointError(
                f"it has format {header['format']}, and this ratle reads 1 to {FORMAT}: upgrade ratle"
            )
        if members.pop(SEAL) != _seal(archive):
            raise CheckpointError("it has been edited or damaged since it was saved")
        advice = ratle_ir.loads(members.pop(ADVICE))
        arrays = {
            name.removesuffix(".npy"): np.lib.format.read_array(
                io.BytesIO(members.pop(name)), allow_pickle=False
            )
            for name in list(members)
        }
        return Saved(header, advice, arrays)


def load(
    cls: type[A],
    path: Path,
    env: Source | None,
    eval_env: Source | None,
    env_args: Mapping[str, Any] | None,
    settings: Mapping[str, Any],
) -> A:
    """The agent in a checkpoint, or in the folder that holds one."""
    file = path / CHECKPOINT if path.is_dir() else path
    if not file.is_file():
        raise CheckpointError(
            f"there is no checkpoint in `{path}`" if path.is_dir() else f"there is no `{path}`"
        )
    snapshot = read(file)
    with _refusing(file):
        task = Task.described(saved := snapshot.header.task, eval_env, env_args)
    if env is not None:
        same = (
            isinstance(env, str) and saved.source is not None and _last_part(env) == _last_part(saved.source)
        )
        given = Task(env, eval_env, task.arguments if same else env_args)
        task.check_same_shape(given.env)
        task = given
    with _refusing(file):
        return rebuild(cls, snapshot, task, settings)


def _last_part(source: str) -> str:
    """An environment keeps its saved arguments when its file is named from another folder."""
    return Path(source).name


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except (CheckpointError, DeltaError) as error:
        raise CheckpointError(f"can't load `{path}`: {error}") from error
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise CheckpointError(f"can't load `{path}`: `{place}` in {HEADER}: {fault['msg']}") from error
    except OSError as error:
        raise CheckpointError(f"can't load `{path}`: {error.strerror or error}") from error
    except (*_DAMAGE, MemoryError, OverflowError) as error:
        raise CheckpointError(f"can't load `{path}`: it is cut short, damaged or not a checkpoint") from error
