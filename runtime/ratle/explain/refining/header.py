"""The comment at the top of refined advice."""

import re
from collections.abc import Iterable

from ratle.explain.refining.edits import newline

BOM = "\ufeff"
_LINE = r"[^\r\n]*(?:\r\n?|\n|\Z)"
_LATER = "It agrees with the|Alone it scores|It was not scored|It could not be played|That is a gain"
_HEADER = re.compile(
    rf"# (?:Refined from an agent|The advice as it was given:) after [\d,]+ steps{_LINE}"
    rf"(?:# (?:{_LATER}){_LINE})*(?:\r\n?|\n)?"
)


def without_header(text: str) -> str:
    """Any BOM stays."""
    start = len(BOM) * text.startswith(BOM)
    found = _HEADER.match(text, start)
    return text[:start] + text[found.end() :] if found else text


def with_header(text: str, lines: Iterable[str]) -> str:
    start, ending = len(BOM) * text.startswith(BOM), newline(text)
    header = "".join(f"# {' '.join(line.split())}{ending}" for line in lines)
    return text[:start] + header + ending + text[start:]
