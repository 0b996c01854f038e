"""Advice text as the editor holds it, and as it stands in a file."""

import codecs
import hashlib
import re
from collections import Counter, defaultdict, deque
from pathlib import Path

from ratle_ir import RatleError
from ratlec import files
from ratlec.report import Fault


def normalized(text: str) -> str:
    """The text with plain line ends, and with no byte order mark or NUL, which no source file may hold."""
    return re.sub(r"\r\n?", "\n", text.replace("\0", "")).lstrip("\ufeff")


def revision_of(text: str) -> str:
    """Names a version by its content, so that the name holds from one process to the next."""
    return hashlib.sha256(text.encode()).hexdigest()


def read_source(path: Path) -> str | None:
    """The text of a file that the compiler would read, or None if there is no such file."""
    try:
        return normalized(files.read(path)) if path.exists() else None
    except Fault as fault:
        raise RatleError(f"{fault.message}: {fault.hint}") from None


def read_bytes(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise RatleError(f"can't read `{path}`: {error.strerror}") from None


def read_text(path: Path) -> str | None:
    """Whatever a file holds, as text to show, or None if there is no such file."""
    data = read_bytes(path)
    return None if data is None else normalized(data.decode(errors="replace"))


def encoded_like(text: str, old: bytes) -> bytes:
    """The text with the byte order mark and line ends of `old`. A new line gets the commonest end."""
    lines = re.findall(rb"([^\r\n]*)(\r\n?|\n|\Z)", old.removeprefix(codecs.BOM_UTF8))
    ends: defaultdict[bytes, deque[bytes]] = defaultdict(deque)
    for line, end in lines:
        ends[line].append(end)
    counts = Counter(end for _, end in lines if end)
    usual = max(counts, key=counts.__getitem__, default=b"\n")
    *whole, last = text.encode().split(b"\n")
    body = b"".join(line + (ends[line].popleft() or usual if ends[line] else usual) for line in whole)
    return codecs.BOM_UTF8 * old.startswith(codecs.BOM_UTF8) + body + last
