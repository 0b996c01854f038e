"""Advice as coloured words, and two versions of it rule by rule, with what differs marked."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ratle_ir import Delta, Rule

_WORDS = re.compile(r"#[^\n]*|\d+(?:\.(?!\.)\d*)?(?:e[-+]?\d+)?|\w+|\s+|[<>!]=|.")
_KEYWORD = re.compile(
    "RULE|STRENGTH|IF|THEN|ELSEIF|ELSE|END|AND|OR|NOT|IS|ARE|IN|WITHIN|ABS|TRUE|FALSE|WHEN|REPEAT|UNTIL|WHILE"
    "|DO|DO_NOT|PREFER|TO|MULTIACTION|NEVER|INFER|REMEMBER|FOREACH|sp"
    "|SET|FOR|WHERE|ANY|ALL|COUNT|SUM|MIN|MAX|ARGMIN|ARGMAX|CLIP|SIGN|ROUND|SIN|COS|SQRT|ATAN2|DIV|MOD"
    "|PARAM|CONST|EXPECT|FORGET"
)
#: Longer rules are shown cut short, and are not compared word by word.
MOST_WORDS = 1_200


@dataclass(frozen=True)
class Word:
    text: str
    kind: str  # a class of the page's style sheet, or nothing
    differs: bool = False


@dataclass(frozen=True)
class Pair:
    """One rule before and after. A side has no words where the rule was added or removed."""

    before: list[Word]
    after: list[Word]
    notes: tuple[str, ...]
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


def side_by_side(given: Delta, refined: Delta, *, unchanged: bool) -> Iterator[Pair]:
    """An unnamed rule's id changes with its content, so those are matched by where they stood."""

    def key(rule: Rule) -> object:
        return rule.places if rule.id.startswith("#") and rule.places else rule.id

    left: dict[object, list[Rule]] = {}
    for rule in refined.rules:
        left.setdefault(key(rule), []).append(rule)
    for old in given.rules:
        kin = left.get(key(old), [])
        new = next(
            (rule for rule in kin if rule.digest == old.digest), next((x for x in kin if x.notes), None)
        )
        if new is None:
            yield Pair(words(old.text, ""), [], (), False)
            continue
        kin[:] = [rule for rule in kin if rule is not new]
        if new.digest != old.digest:
            yield Pair(words(old.text, new.text), words(new.text, old.text), new.notes, False)
        elif unchanged:
            yield Pair(words(old.text), [], new.notes, True)
    for new in (rule for kin in left.values() for rule in kin):
        yield Pair([], words(new.text, ""), new.notes, False)
