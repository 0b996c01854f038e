"""Names and numbers as a scaffold writes them."""

import itertools
import re

import ratlec
from ratle_ir import fold

#: A bound this large stands for "none", as float32's largest number does.
UNBOUNDED = 1e9


class Names:
    """Turns any text into a name that the language takes, and that is not in use."""

    def __init__(self) -> None:
        self._used = set(map(fold, ratlec.Compilation().completions()["keyword"]))

    def new(self, text: str) -> str:
        stem = "".join(word[:1].upper() + word[1:] for word in re.findall(r"[^\W_]+", text))
        stem = stem if stem.isidentifier() else re.sub(r"[^A-Za-z0-9]", "", f"X{stem}")
        numbered = (f"{stem}_{number}" for number in itertools.count(1))
        name = next(name for name in itertools.chain([stem], numbered) if fold(name) not in self._used)
        self._used.add(fold(name))
        return name


def number(value: float, digits: int = 15) -> str:
    return f"{float(f'{value:.{digits}g}') + 0.0:.15g}"
