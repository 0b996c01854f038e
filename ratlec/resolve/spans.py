"""Where in the source each part of the rules stands."""

from typing import NamedTuple, TypeVar

from ratlec.report import Located, Report

Part = TypeVar("Part")


class Extent(NamedTuple):
    """`text[start:end]`, in the file's text as it was given: its line endings and any BOM count."""

    file: str
    start: int
    end: int


class Spans:
    """Finds a part by its identity, so ask with the very objects of this compilation, not with equal ones.

    With `result = check_text(...)` and `spans = result.resolved.spans`, and a `rule` of `result.delta`:

    | `spans.of(...)`                            | Covers                                              |
    |--------------------------------------------|-----------------------------------------------------|
    | a statement of `rule.body`, or a nested If | `IF ... END`, or the loop                           |
    | a Branch                                   | from its condition to its last conclusion           |
    | a condition, a conclusion, a plan's step   | its text, with any parentheses and WITHIN           |
    | an expression's inner node, or its float   | its text; a number's takes in its sign              |
    | `rule.strength`                            | the number after STRENGTH; None if there is none    |
    | a parameter's `value`                      | what follows `=` in PARAM or CONST                  |

    `item(statement)` covers the `RULE Name: ...` around a statement, or else the statement itself. The
    copies that FOREACH makes are distinct objects with equal extents, and a spliced number's extent is
    its `?(splice)`. The parts of a phrase's meaning lie in the descriptor's definition, or have no extent.
    """

    def __init__(self, report: Report) -> None:
        self._report = report
        #: By id. Each part is kept too, so that no other object can come to have its id.
        self._parts: dict[int, tuple[object, Located]] = {}
        self._items: dict[int, tuple[object, Located]] = {}

    def of(self, part: object) -> Extent | None:
        return self._extent(self._parts.get(id(part)))

    def item(self, statement: object) -> Extent | None:
        return self._extent(self._items.get(id(statement))) or self.of(statement)

    def add(self, part: Part, at: Located) -> Part:
        self._parts[id(part)] = part, at
        return part

    def add_item(self, statement: object, at: Located) -> None:
        self._items[id(statement)] = statement, at

    def carry(self, old: object, new: Part) -> Part:
        """Give a part that a later stage makes the place of the one that it stands for."""
        for table in (self._parts, self._items):
            if found := table.get(id(old)):
                table[id(new)] = new, found[1]
        return new

    def _extent(self, found: tuple[object, Located] | None) -> Extent | None:
        if found is None:
            return None
        at, source = found[1], self._report.source(found[1].start)
        return Extent(source.label, source.as_given(at.start), source.as_given(at.end))
