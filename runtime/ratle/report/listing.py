"""Advice as coloured words, and two versions of it side by side, with what differs marked."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ratle.explain.refining.header import BOM, without_header

_WORDS = re.compile(r"#[^\n]*|\d+(?:\.(?!\.)\d*)?(?:e[-+]?\d+)?|\w+|\s+|[<>!]=|.")
_KEYWORD = re.compile(
    "RULE|STRENGTH|IF|THEN|ELSEIF|ELSE|END|AND|OR|NOT|IS|ARE|IN|WITHIN|ABS|TRUE|FALSE|WHEN|REPEAT|UNTIL|WHILE"
    "|DO|DO_NOT|PREFER|TO|MULTIACTION|NEVER|INFER|REMEMBER|FOREACH|sp"
    "|SET|FOR|WHERE|ANY|ALL|COUNT|SUM|MIN|MAX|ARGMIN|ARGMAX|CLIP|SIGN|ROUND|SIN|COS|SQRT|ATAN2|DIV|MOD"
    "|PARAM|CONST|EXPECT|FORGET"
)
#: Longer rules are shown cut short, and are not compared word by word.
MOST_WORDS = 1_200
#: How many lines are compared, and how many that are the same are shown on each side of a change.
MOST_LINES, CONTEXT = 2_000, 3


@dataclass(frozen=True)
class Word:
    text: str
    kind: str  # a class of the page's style sheet, or nothing
    differs: bool = False


@dataclass(frozen=True)
class Pair:
    """Some lines before and after. A side has no words where they were added or removed."""

    before: list[Word]
    after: list[Word]
    same: bool


def words(text: str, other: str | None = None) -> list[Word]:
    """The text in pieces, marking those that `other` lacks."""
    own = _WORDS.findall(text)
    if len(own) > MOST_WORDS:
        own, other = [*own[:MOST_WORDS], " …"], None
    solid = [at for at, piece in enumerate(own) if not piece.isspace()]
    differing: set[int] = set()
    if other is not None:
        theirs = [piece for piece in _WORDS.findall(other)[:MOST_WORDS] if not piece.isspace()]
        matcher = difflib.SequenceMatcher(None, [own[at] for at in solid], theirs, autojunk=False)
        for change, first, end, _, _ in matcher.get_opcodes():
            if change != "equal" and first < end:
                differing.update(at for at in range(solid[first], solid[end - 1] + 1) if "\n" not in own[at])
    return [Word(piece, _kind(piece), at in differing) for at, piece in enumerate(own)]


def _kind(piece: str) -> str:
    if piece[0] == "#" or piece[0].isdigit():
        return "comment" if piece[0] == "#" else "number"
    return "keyword" if _KEYWORD.fullmatch(piece) else ""


def side_by_side(original: str, refined: str) -> Iterator[Pair]:
    """Each run of lines that differs, and between those the ends of each run that doesn't."""
    old, new = (
        [line for line in without_header(text).lstrip(BOM).splitlines() if line.strip()][:MOST_LINES]
        for text in (original, refined)
    )
    for change, first, last, start, end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        before, after = old[first:last], new[start:end]
        if change == "equal":
            shown = before if len(before) <= 2 * CONTEXT + 1 else [*before[:CONTEXT], "…", *before[-CONTEXT:]]
            yield Pair(words("\n".join(shown)), [], True)
            continue
        # Lines that correspond one to one are shown a few at a time, so that none is cut short.
        size = 2 * CONTEXT if len(before) == len(after) else MOST_LINES
        for at in range(0, max(len(before), len(after)), size):
            left, right = ("\n".join(side[at : at + size]) for side in (before, after))
            yield Pair(words(left, right), words(right, left), False)
