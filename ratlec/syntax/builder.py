"""Builds the syntax tree as the parser reduces: one method for each named rule of the grammar.

Each gets all that its rule matched, keywords and symbols too, with None for each optional part left out.
"""

from typing import Any

from ratlec.syntax import tree
from ratlec.syntax.tree import Node, Range, Token

Parts = list[Any]


def _extent(parts: Parts) -> tuple[int, int]:
    """From the first part to the last one that is there."""
    last: Any = parts
    while not isinstance(last, Node):
        last = next(part for part in reversed(last) if part is not None)
    return next(part for part in parts if part is not None).start, last.end


def _grow(parts: Parts) -> Parts:
    """Reduce `list: element | list [","] element`."""
    if len(parts) < 2:
        return parts
    elements: Parts = parts[0]
    elements.append(parts[-1])
    return elements


def _pairs(ranges: Parts) -> list[Range]:
    return [(low, high) for low, high, _ in ranges]


def _listed(brackets: Parts | None) -> Parts:
    """What stands between the commas."""
    return brackets[1::2] if brackets else []


class Builder:
    items = conclusions = ranges = intervals = staticmethod(_grow)

    def environment(self, parts: Parts) -> Node:
        return tree.Environment(*_extent(parts), parts[1])

    def use(self, parts: Parts) -> Node:
        return tree.Use(*_extent(parts), parts[1])

    def input(self, parts: Parts) -> Node:
        return tree.Input(*_extent(parts), parts[1], _listed(parts[2]), parts[3:-2], parts[-1])

    def field(self, parts: Parts) -> Node:
        return tree.Input(*_extent(parts), parts[0], [], parts[1:], None)

    def fields(self, parts: Parts) -> Node:
        return tree.Clause(*_extent(parts), "FIELDS", [], fields=parts[2:-1:2])

    def clause(self, parts: Parts) -> Node:
        keyword = parts[0].type
        if keyword == "IN":
            return tree.Clause(*_extent(parts), keyword, [], _pairs(parts[1:])[0])
        values = parts[2:-1:2] if keyword == "ONE_OF" else parts[1:2]
        box = [(name, _pairs(ranges)) for name, ranges in parts[3] or ()] if keyword == "OF" else []
        return tree.Clause(*_extent(parts), keyword, values, box=box)

    def parameter(self, parts: Parts) -> Node:
        keyword, name, _, value, limits = parts
        return tree.Parameter(*_extent(parts), name, keyword.type, value, limits and limits.bounds)

    def box(self, parts: Parts) -> Parts:
        dimensions: Parts = []
        for part in parts:
            if isinstance(part, list):
                dimensions[-1][1].append(part)
            elif part.type == "NAME":
                dimensions.append((part, []))
        return dimensions

    def range(self, parts: Parts) -> Parts:
        return parts[1:4:2] + parts[4:]

    def actions(self, parts: Parts) -> Node:
        return tree.Actions(*_extent(parts), parts[1].name, parts[1:-1:2], parts[-1] or [])

    def named_action(self, parts: Parts) -> Node:
        name, shape, *rest = parts
        point, clauses = (rest[0][2:-1:2], []) if rest and isinstance(rest[0], list) else ([], rest)
        return tree.Action(*_extent(parts), name, _listed(shape), point, clauses)

    def listed(self, parts: Parts) -> Parts:
        return parts

    point = bound = listed

    def operator(self, parts: Parts) -> Parts:
        return parts[1::2]

    def setting(self, parts: Parts) -> tuple[Token, Token]:
        return parts[0], parts[2]

    def attribute(self, parts: Parts) -> Node:
        return tree.Attribute(*_extent(parts), parts[1], parts[3::2])

    def descriptor(self, parts: Parts) -> Node:
        return tree.Descriptor(*_extent(parts), parts[1], parts[3])

    def property(self, parts: Parts) -> Node:
        return tree.Property(*_extent(parts), parts[1], parts[3], _pairs(parts[5]))

    def quantifier(self, parts: Parts) -> Node:
        _, name, _, summed, (relation, bound), width = parts
        bounds = bound[:2] if relation.type == "IN" else [bound]
        return tree.Quantifier(*_extent(parts), name, bool(summed), relation.text.lower(), bounds, width)

    def band(self, parts: Parts) -> Any:
        return parts[1]

    then = band

    def signed(self, parts: Parts) -> Node:
        sign, number = parts
        return Token(sign.start, number.end, "NUMBER", sign.text + number.text)

    def foreach(self, parts: Parts) -> Node:
        _, variables, _, rows, items, _ = parts
        return tree.Foreach(
            *_extent(parts), variables, rows if isinstance(rows, tree.Count) else _listed(rows), items
        )

    def count(self, parts: Parts) -> Node:
        return tree.Count(*_extent(parts), parts[0], parts[2])

    def expect(self, parts: Parts) -> Node:
        return tree.Expect(*_extent(parts), parts[1] or [], parts[3::2])

    def given(self, parts: Parts) -> Parts:
        return parts[::2]

    def outcome(self, parts: Parts) -> Node:
        return tree.Outcome(*_extent(parts), bool(parts[0]), parts[1])

    def row(self, parts: Parts) -> Parts:
        return parts[1::2] or parts

    def rule(self, parts: Parts) -> Node:
        return tree.Named(parts[0].start, parts[-1].end, parts[1], parts[3], parts[-1])

    def forget(self, parts: Parts) -> Node:
        return tree.Forget(*_extent(parts), parts[1])

    def repeat(self, parts: Parts) -> Node:
        _, when, _, action, _, until, then, _ = parts
        return tree.Loop(*_extent(parts), when, action, until, then)

    def loop(self, parts: Parts) -> Node:
        _, condition, _, action, then, _ = parts
        return tree.Loop(*_extent(parts), condition, action, None, then)

    def conditional(self, parts: Parts) -> Node:
        return tree.If(parts[0].start, parts[-1].end, parts[1:-3:2], parts[-2] or [])

    branch = generator = setting

    def choice(self, parts: Parts) -> Node:
        return tree.Conclusion(parts[0].start, parts[-1].end, "DO", self.row(parts), [])

    def marked(self, parts: Parts) -> Node:
        return tree.Conclusion(parts[0].start, parts[1].end, parts[0].type, parts[1].names, [])

    def define(self, parts: Parts) -> Node:
        return tree.Conclusion(parts[0].start, parts[1].end, parts[0].type, parts[1:], [])

    def prefer(self, parts: Parts) -> Node:
        return tree.Conclusion(parts[0].start, parts[3].end, "PREFER", parts[1].names, parts[3].names)

    def assignment(self, parts: Parts) -> Node:
        return tree.Assignment(parts[0].start, parts[3].end, parts[0].type, *parts[1:])

    def plan(self, parts: Parts) -> Node:
        return tree.Plan(parts[0].start, parts[-1].end, parts[1:-1])

    def junction(self, parts: Parts) -> Node:
        return tree.Junction(parts[0].start, parts[-1].end, parts[1].type, parts[::2])

    def prefix(self, parts: Parts) -> Node:
        return tree.Prefix(parts[0].start, parts[1].end, parts[0].type, parts[1])

    def within(self, parts: Parts) -> Node:
        return tree.Within(parts[0].start, parts[1].end, parts[0], parts[1])

    def comparison(self, parts: Parts) -> Node:
        return tree.Comparison(parts[0].start, parts[2].end, parts[0], parts[1].text, parts[2])

    def between(self, parts: Parts) -> Node:
        return tree.Between(*_extent(parts), parts[0], _pairs(parts[2]))

    def phrase(self, parts: Parts) -> Node:
        first, second, (verb, quality) = parts[0], parts[1] if len(parts) == 4 else None, parts[-2:]
        quantifier, subject = (first, second) if second else (None, first)
        return tree.Phrase(first.start, quality.end, quantifier, subject, verb.type, quality)

    def chain(self, parts: Parts) -> Node:
        rest = list(zip(parts[1::2], parts[2::2], strict=True))
        return tree.Chain(parts[0].start, parts[-1].end, parts[0], rest)

    def call(self, parts: Parts) -> Node:
        return tree.Call(parts[0].start, parts[-1].end, parts[0], parts[2::2])

    def element(self, parts: Parts) -> Node:
        indices = _listed(parts[1]) if isinstance(parts[1], list) else []
        return tree.Element(*_extent(parts), parts[0], indices, parts[-1] if len(parts) > 2 else None)

    def comprehension(self, parts: Parts) -> Node:
        function, _, body, _, loops, _, where, _ = parts
        return tree.Comprehension(*_extent(parts), function, body, loops, where)

    def group(self, parts: Parts) -> Node:
        inner: Node = parts[1]
        inner.start, inner.end = parts[0].start, parts[2].end
        return inner
