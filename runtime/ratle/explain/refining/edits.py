"""Replacements in a source text, which leave every other character as it is."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ratle_ir import fold
from ratlec.resolve.spans import Extent
from ratlec.syntax.tokens import KEYWORDS, NUMBER

_TOKEN = re.compile(rf'#[^\r\n]*|"[^"\r\n]*"|{NUMBER.pattern}|\w+|\S')
_BLANKS = " \t"
#: What it costs to add a word of each kind to the teacher's text, and to take one out. A changed number
#: comes to 0.2, a dropped test to 0.5, a new test or term to 1, a new branch to 2 and a new rule to 3.
COSTS = {"number": (0.05, 0.15), "keyword": (0.2, 0.0), "sign": (0.2, 0.0), "name": (0.7, 0.35)}


class Edit(NamedTuple):
    """`text` takes the place of the characters from `start` up to `end`."""

    start: int
    end: int
    text: str = ""

    def touches(self, other: "Edit") -> bool:
        """Two insertions at one place touch too."""
        return (self.start < other.end and other.start < self.end) or self[:2] == other[:2]


def replacing(extent: Extent, text: str) -> Edit:
    return Edit(extent.start, extent.end, text)


def inserting(at: int, text: str) -> Edit:
    return Edit(at, at, text)


def apply(text: str, edits: Iterable[Edit]) -> str:
    """Deletions may overlap each other. No other edits may."""
    pieces, done = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[done:start], new]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def newline(text: str) -> str:
    """The line ending that the text uses."""
    found = re.search(r"\r\n?|\n", text)
    return found[0] if found else "\n"


def line_start(text: str, at: int) -> int:
    return max(text.rfind("\n", 0, at), text.rfind("\r", 0, at), text.startswith("\ufeff") - 1) + 1


def gap_before(text: str, at: int) -> str:
    """What parts the word there from the last: a line ending with its indentation, or else a space."""
    before = text[line_start(text, at) : at]
    return " " if before.strip(_BLANKS) else newline(text) + before


def deleting(text: str, start: int, end: int) -> Edit:
    """Take these characters out with the blanks on one side, or with their lines if those hold no more."""
    first = line_start(text, start)
    before, after = text[first:start], re.compile(r"[ \t]*(\r\n?|\n|\Z)?").match(text, end)
    assert after is not None
    if before.strip(_BLANKS):
        return Edit(first + len(before.rstrip(_BLANKS)), end)
    return Edit(start if after[1] is None else first, after.end())


def appending(text: str, blocks: Iterable[str]) -> Edit:
    """Add these at the end, each after an empty line."""
    ending = newline(text)
    added = "".join(f"\n{block}\n" for block in blocks).replace("\n", ending)
    return inserting(len(text), ending * bool(added and not text.endswith(("\n", "\r"))) + added)


def tokens(text: str, start: int = 0, end: int | None = None) -> list[re.Match[str]]:
    """The words, numbers and symbols outside comments."""
    found = _TOKEN.finditer(text, start, len(text) if end is None else end)
    return [token for token in found if token[0][0] != "#"]


def words(text: str) -> Counter[str]:
    return Counter(fold(token[0]) for token in tokens(text) if token[0][-1].isalnum() or token[0] in "+-")


@dataclass(frozen=True)
class Changes:
    """The words that have been `added` to the teacher's text, and those of it that have been `removed`."""

    added: Counter[str] = field(default_factory=Counter)
    removed: Counter[str] = field(default_factory=Counter)

    @property
    def cost(self) -> float:
        sides = enumerate((self.added, self.removed))
        return sum(count * COSTS[_kind(word)][side] for side, found in sides for word, count in found.items())

    def after(self, text: str, edits: Iterable[Edit]) -> "Changes":
        """A number can be put back. A name that comes back elsewhere is a new one."""
        added, removed = self.added, self.removed
        for start, end, new in edits:
            before, after = words(text[start:end]), words(new)
            lost, gained = before - after, after - before
            restored = Counter(
                {word: count for word, count in (gained & removed).items() if _kind(word) == "number"}
            )
            added, removed = added - lost + (gained - restored), removed - restored + (lost - added)
        return Changes(added, removed)


def _kind(word: str) -> str:
    if word in "+-":
        return "sign"
    return "number" if NUMBER.fullmatch(word) else "keyword" if word.upper() in KEYWORDS else "name"


def reversions(original: str, text: str) -> Iterator[Edit]:
    """Edits that each put back one of the original's numbers, or take out something that was put in."""
    old, new = tokens(original), tokens(text)
    matcher = difflib.SequenceMatcher(None, [x[0] for x in old], [x[0] for x in new])
    for change, first, last, start, end in matcher.get_opcodes():
        if change == "insert":
            yield deleting(text, new[start].start(), new[end - 1].end())
        elif change == "replace" and NUMBER.fullmatch(old[last - 1][0]):
            was = original[old[first].start() : old[last - 1].end()]
            yield Edit(new[start].start(), new[end - 1].end(), was)
