"""Which of a delta's declarations, which are source text, give way to later ones."""

import re
from collections.abc import Iterable

from ratle_ir.delta import fold

_DEFINITION = re.compile(r"(DESCRIPTOR|PROPERTY|QUANTIFIER|INPUT)\s+([^\s:#]+)[^#]*?::=", re.IGNORECASE)
_PARAMETER = re.compile(r"(?:PARAM|CONST)\s+([^\s=#]+)", re.IGNORECASE)


def defines(text: str) -> tuple[str, str] | None:
    """The keyword and name, folded, of a descriptor, property, quantifier or derived input.

    A PARAM and a CONST both count as `param`.
    """
    if match := _PARAMETER.match(text):
        return "param", fold(match[1])
    match = _DEFINITION.match(text)
    return (fold(match[1]), fold(match[2])) if match else None


def is_fuzzy(text: str) -> bool:
    """Whether it declares a word for phrases, which leaves the inputs and actions as they are."""
    return (found := defines(text)) is not None and found[0] not in ("input", "param")


def surviving(earlier: Iterable[str], later: Iterable[str]) -> list[str]:
    """The earlier declarations that the later ones neither repeat nor define anew."""
    taken = {defines(text) or text for text in later}
    return [text for text in earlier if (defines(text) or text) not in taken]
