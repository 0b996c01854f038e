"""Collects the diagnostics of one compilation.

Stages know places as offsets into the program's files laid end to end. Only here do they become lines.
"""

import heapq
import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NoReturn, Protocol

from ratle_ir import Place, fold
from ratlec.diagnostics import Diagnostic, Span
from ratlec.limits import MAX_ERRORS

#: Characters of a long source line that are shown before a place, and half of those shown after it.
_CONTEXT = 80
#: Faults met before giving up, counting those that are repeats, or follow from others, and are not shown.
_MAX_FAULTS = 2_000


class Located(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


Related = tuple[tuple[Located, str], ...]


class Abandon(Exception):
    """Going on would cost too much. The reason is in the report."""


@dataclass
class Source:
    """One file. Messages call it `name`; deltas call it `label`, which is the same on any machine.

    `given` is its exact text, and `text` has plain line endings and no BOM.
    """

    name: str
    label: str
    text: str
    base: int
    given: str

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    @cached_property
    def _given_line_starts(self) -> list[int]:
        first = int(self.given.startswith("\ufeff"))
        return [first, *(match.end() for match in re.finditer("\r\n?|\n", self.given))]

    def as_given(self, offset: int) -> int:
        """The index in `given` of an offset."""
        line, column = self.position(offset)
        return self._given_line_starts[line - 1] + column - 1

    def position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self.line_starts, offset - self.base)
        return line, offset - self.base - self.line_starts[line - 1] + 1


class Report:
    """`unreadable` are names whose declarations have errors. If `incomplete`, any name may be missing."""

    def __init__(self) -> None:
        self.sources: list[Source] = []
        self.paths: list[Path] = []
        self.errors = 0
        self.unreadable: set[str] = set()
        self.incomplete = False
        self._faults = 0
        self._found: dict[tuple[str, int, int, str], Diagnostic] = {}

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """Errors first, each kind in the order of the text."""
        order = sorted(self._found, key=lambda key: (key[0] == "E505", key[0][0], key[2], key[1]))
        return tuple(self._found[key] for key in order)

    def add_source(self, name: str, label: str, text: str) -> Source:
        base = self.sources[-1].base + len(self.sources[-1].text) + 1 if self.sources else 0
        label, given = (part.encode(errors="replace").decode() for part in (label, text))
        text = given.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.sources.append(Source(name, label, text, base, given))
        return self.sources[-1]

    def source(self, offset: int) -> Source:
        return self.sources[bisect_right(self.sources, offset, key=lambda source: source.base) - 1]

    def text(self, at: Located) -> str:
        source = self.source(at.start)
        return source.text[at.start - source.base : at.end - source.base]

    def place(self, at: Located) -> Place:
        source = self.source(at.start)
        (line, column), (end_line, end_column) = source.position(at.start), source.position(at.end)
        return Place(file=source.label, line=line, column=column, end_line=end_line, end_column=end_column)

    def span(self, at: Located) -> Span:
        source = self.source(at.start)
        start, starts = source.position(at.start), source.line_starts
        stop = starts[start[0]] - 1 if start[0] < len(starts) else len(source.text)
        begin, here = starts[start[0] - 1], at.start - source.base
        first, last = max(begin, here - _CONTEXT), min(stop, here + 2 * _CONTEXT)
        before = "…" * (first > begin) + source.text[first:here]
        excerpt = before + source.text[here:last] + "…" * (last < stop)
        return Span(source.name, *start, *source.position(at.end), excerpt, len(before))

    def add(self, code: str, message: str, at: Located | None, hint: str = "", related: Related = ()) -> None:
        """Record a diagnostic, once however many times FOREACH brings it about."""
        key = self._key(code, message, at, related)
        if key in self._found:
            return
        shown = related if len(related) <= 6 else (*related[:3], *related[-3:])
        others = tuple((self.span(place), remark) for place, remark in shown)
        self._found[key] = Diagnostic(code, message, self.span(at) if at else None, hint, others)
        self.errors += code[0] == "E"
        if self.errors == MAX_ERRORS and code[0] == "E":
            self.abandon("E505", f"stopped after {MAX_ERRORS} errors", None, "mend these and compile again")

    def has(self, code: str, start: int, end: int) -> bool:
        """Whether something with this code was reported between two offsets."""
        return any(found == code and start <= at < end for found, at, *_ in self._found)

    def abandon(
        self, code: str, message: str, at: Located | None, hint: str, related: Related = ()
    ) -> NoReturn:
        self.add(code, message, at, hint, related)
        raise Abandon

    def add_fault(self, fault: "Fault") -> None:
        self._faults += 1
        if self.errors and self._faults > _MAX_FAULTS:
            self.abandon(
                "E505", "stopped, as the same errors keep coming", None, "mend these and compile again"
            )
        if fault.name and (self.incomplete or fold(fault.name) in self.unreadable):
            return
        if self._key(fault.code, fault.message, fault.at, fault.related) not in self._found:
            guess = closest(fault.name, fault.known) if fault.name else None
            hint = f"did you mean `{guess}`?" if guess else fault.hint
            self.add(fault.code, fault.message, fault.at, hint, fault.related)

    @staticmethod
    def _key(code: str, message: str, at: Located | None, related: Related) -> tuple[str, int, int, str]:
        start = at.start if at else -1
        return code, start, max([start, *(place.start for place, _ in related)]), message


@dataclass
class Fault(Exception):
    """An error on its way to the report. If it is about an unknown `name`, `known` are those there are."""

    code: str
    message: str
    at: Located | None
    hint: str = ""
    related: Related = ()
    name: str = ""
    known: Iterable[str] = ()


def closest(name: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    """The known name that was most likely meant, if any is close."""
    from difflib import get_close_matches

    spellings = {fold(other): other for other in known}
    letters = set(fold(name))
    likely = heapq.nsmallest(100, spellings, key=lambda other: len(letters.symmetric_difference(other)))
    jumbled = sorted(other for other in likely if sorted(other) == sorted(fold(name)))
    matches = get_close_matches(fold(name), likely, 1, cutoff) or jumbled
    return spellings[matches[0]] if matches else None
