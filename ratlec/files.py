"""Finds and reads source files. The rest of the compiler's core does no I/O."""

import re
from dataclasses import dataclass
from pathlib import Path

from ratle_ir import fold
from ratlec.limits import MAX_BYTES, MAX_SOAR_BYTES
from ratlec.report import Fault, Located

VOCABULARIES = Path(__file__).with_name("vocabularies")
#: Vocabularies that serve many environments, and so declare none.
_FAMILIES = {
    "minigrid_moves": "MiniGrid-Dynamic-Obstacles-.+",
    "minigrid": r"(MiniGrid|BabyAI)-.+",
    "highway": r"(highway(-fast)?|merge)-v\d+",
}


@dataclass(frozen=True)
class File:
    """A source file: where it is, what messages call it, and what deltas call it."""

    path: Path
    name: str
    label: str
    shipped: bool = False


def is_soar(path: Path) -> bool:
    return path.suffix.lower() == ".soar"


def vocabularies() -> list[str]:
    """The names of the vocabularies that ship with the compiler."""
    return sorted(path.stem for path in VOCABULARIES.glob("*.rtl"))


def vocabulary_for(environment_id: str) -> str | None:
    """The name of the shipped vocabulary for a Gymnasium id, if there is one."""
    for name, ids in _FAMILIES.items():
        if re.fullmatch(ids, environment_id):
            return name
    declaration = f'ENVIRONMENT "{environment_id}"'
    for name in vocabularies():
        if f"\n{declaration}" in "\n" + read(VOCABULARIES / f"{name}.rtl"):
            return name
    return None


def shipped(name: str, at: Located | None) -> File:
    """The vocabulary that `USE name` means. Case and underscores don't count."""
    known = vocabularies()
    for stem in known:
        if stem.replace("_", "") == fold(name).replace("_", ""):
            return File(VOCABULARIES / f"{stem}.rtl", f"<{stem}>", f"<{stem}>", shipped=True)
    hint = f"there are {', '.join(known)}; a file's name goes in quotes"
    raise Fault("E002", f"no vocabulary is called `{name}`", at, hint, name=name, known=known)


def beside(user: File, target: str, confine: Path | None, at: Located | None) -> File:
    """The file that `USE "target"` means in the file `user`."""
    relative = Path(target.replace("\\", "/"))
    path = user.path.parent / relative
    try:
        resolved = path.resolve()
    except (OSError, ValueError, RuntimeError) as error:
        raise Fault("E002", f"cannot read `{target}`", at, str(error)) from None
    if confine is not None and not user.shipped and not resolved.is_relative_to(confine.resolve()):
        raise Fault("E003", f"`{target}` is outside the advice's folder", at, "copy it into that folder")
    label = relative.name if relative.is_absolute() else (Path(user.label).parent / relative).as_posix()
    return File(path, str(Path(user.name).parent / relative), label, user.shipped)


def read(path: Path, name: str = "", at: Located | None = None) -> str:
    return read_exact(path, name, at).removeprefix("\ufeff")


def read_exact(path: Path, name: str = "", at: Located | None = None) -> str:
    """A source file's exact text, with any BOM. No more of it is read than the limit allows."""
    name, limit = name or str(path), MAX_SOAR_BYTES if is_soar(path) else MAX_BYTES
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise Fault("E002", f"cannot read `{name}`", at, error.strerror or "") from None
    if len(data) > limit:
        raise too_large(name, at, limit)
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        message = f"`{name}` is not UTF-8 text: see line {line}"
        raise Fault("E001", message, at, "save it again with the encoding UTF-8") from None
    if "\0" in text:
        raise Fault("E001", f"`{name}` is not UTF-8 text", at, "save it again with the encoding UTF-8")
    return text


def too_large(name: str, at: Located | None, limit: int = MAX_BYTES) -> Fault:
    message = f"`{name}` takes the program past {limit:,} bytes"
    return Fault("E501", message, at, "split the advice into several deltas")
