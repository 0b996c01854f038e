"""Machine code on disk: a file for each kernel and signature, which starts with a hash of the rest.

A cache never stops a run. Whatever can't be read whole is compiled again.
"""

import functools
import hashlib
import inspect
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ratle_ir.files import write_atomically

#: What marks a file as a source of machine code.
_COMPILED = re.compile(
    rb"\n(?:@(?:kernel|apart|strict|inline|generic)\b|\w+ = record_type|import numba|from numba)"
)
_SEAL_BYTES = hashlib.sha256().digest_size
_LOG = logging.getLogger("ratle")


def name_for(function: Any, signature: tuple[Any, ...], processor: object) -> str | None:
    """A file name that changes with all that the code depends on; or None if some of that has no file."""
    try:
        sources = [Path(inspect.getfile(x)).read_bytes() for x in (function, *_tuple_classes(signature))]
    except (OSError, TypeError):
        return None
    about = function.__qualname__, str(signature), processor, sys.version
    digest = hashlib.sha256(b"".join([_all_kernels(), repr(about).encode(), *sources]))
    return f"{function.__name__}-{digest.hexdigest()[:32]}"


def _tuple_classes(types: Any) -> Iterator[type]:
    """The NamedTuples among numba's types, at any depth."""
    for kind in types:
        if hasattr(kind, "instance_class"):
            yield kind.instance_class
            yield from _tuple_classes(kind)


@functools.cache
def _all_kernels() -> bytes:
    """A hash of the libraries' versions, and of every file of ours that a kernel could call into."""
    texts = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    versions = [sys.modules[name].__version__.encode() for name in ("numba", "llvmlite", "numpy")]
    return hashlib.sha256(b"".join([*versions, *filter(_COMPILED.search, texts)])).digest()


def _folder() -> Path:
    """Raises RuntimeError if the user has no home."""
    root = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(root) / "ratle"


def read(name: str | None) -> bytes | None:
    """What was written under this name, if it is there and whole."""
    with suppress(OSError, RuntimeError):
        saved = (_folder() / name).read_bytes() if name else b""
        if saved[:_SEAL_BYTES] == hashlib.sha256(saved[_SEAL_BYTES:]).digest():
            return saved[_SEAL_BYTES:]
    _LOG.info("Compiling for this machine. It happens only once.")
    return None


def write(name: str | None, content: bytes) -> None:
    if name is None:
        return
    try:
        _folder().mkdir(parents=True, exist_ok=True)
        with write_atomically(_folder() / name) as file:
            file.writelines([hashlib.sha256(content).digest(), content])
    except OSError as error:
        _warn(f"can't write in `{_folder()}`: {error.strerror}")
    except RuntimeError:
        _warn("there is no home folder")


@functools.cache  # so that it is said once
def _warn(cause: str) -> None:
    _LOG.warning(
        "Compiled code can't be kept for the next run (%s). Set NUMBA_CACHE_DIR to a folder for it.", cause
    )
