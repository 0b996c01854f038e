"""The numbers of a program that may be tuned: PARAMs, and bare numbers in comparisons and in SET."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ratle.explain.refining.edits import Edit, line_start, replacing
from ratle.explain.refining.program import Program
from ratle.explain.refining.tuning import Dimension
from ratle_ir import Parameter, logic
from ratle_ir.expressions import Aggregate, Call, Expression, children, renamed
from ratle_ir.verify_rules import parts_of
from ratlec.analysis import Analysis
from ratlec.expression_printer import number
from ratlec.linear import is_comparison
from ratlec.resolve.spans import Extent
from ratlec.syntax.tokens import NUMBER

#: A number's first step is this share of the range that it acts on.
STEP = 1 / 8
_LITERAL = re.compile(rf"[-+]?\s*{NUMBER.pattern}")
#: The operators whose arguments are in the units of their result.
_SAME_UNITS = {"+", "NEG", "ABS", "MIN", "MAX", "CLIP", "ROUND", "SUM"}


@dataclass(frozen=True)
class Number:
    extent: Extent
    dimension: Dimension
    named: bool = False


def numbers_of(program: Program) -> list[Number]:
    """PARAMs come first. What a NEVER reads is left out, and so are indices, splices and descriptors."""
    uses: dict[str, list[Dimension]] = defaultdict(list)
    bare: dict[Extent, Dimension] = {}
    for leaf, dimension, within in _leaves(program):
        if isinstance(leaf, str):
            uses[leaf].append(dimension)
        elif within and (extent := literal(program, leaf)) and within.start <= extent.start < within.end:
            bare.setdefault(extent, dimension)
    return [
        *_parameters(program, uses),
        *(Number(*pair) for pair in sorted(bare.items(), key=lambda x: x[0])),
    ]


def literal(program: Program, node: Expression) -> Extent | None:
    """Where it stands, if it is a number that is written out."""
    extent = program.extent(node) if isinstance(node, float) else None
    return extent if extent and _LITERAL.fullmatch(program.source(extent)) else None


def with_values(program: Program, numbers: Sequence[Number], values: Sequence[float]) -> list[Edit]:
    pairs = zip(numbers, values, strict=True)
    return [with_value(program, x.extent, value) for x, value in pairs if value != x.dimension.value]


def with_value(program: Program, extent: Extent, value: float) -> Edit:
    """`X - 2` becomes `X + 1`, and not `X - -1`."""
    before = program.text[line_start(program.text, extent.start) : extent.start]
    if value < 0 and (sign := re.search(r"[-+](?=\s*$)", before)):
        flipped = "+" if sign[0] == "-" else "-"
        return Edit(extent.start - len(before) + sign.start(), extent.end, f"{flipped} {number(-value)}")
    return replacing(extent, number(value))


def _parameters(program: Program, uses: dict[str, list[Dimension]]) -> Iterator[Number]:
    """A FOREACH may declare several with one value."""
    declared: dict[Extent, list[Parameter]] = defaultdict(list)
    for found in program.compilation.vocabulary.parameters.values():
        if found.tunable and (extent := program.extent(found.value)) and "?" not in program.source(extent):
            declared[extent].append(found)
    for extent, group in declared.items():
        references = [f"param:{found.name}" for found in group]
        own = [use for reference in references for use in uses[reference]]
        if own and program.frozen_parameters.isdisjoint(references):
            low = max(-math.inf if x.low is None else x.low for x in group)
            high = min(math.inf if x.high is None else x.high for x in group)
            step = STEP * (high - low) if high - low < math.inf else min(use.step for use in own)
            whole = all(use.whole for use in own)
            if step:
                yield Number(extent, Dimension(group[0].value, step, low, high, whole), named=True)


def _leaves(program: Program) -> Iterator[tuple[float | str, Dimension, Extent | None]]:
    """Each number and parameter that is computed with, and the statement that it is in, if any."""
    reader = _Reader(program.compilation.vocabulary.analysis)
    for item in program.delta.inputs:
        if item.formula is not None:
            for leaf, dimension in reader.leaves(
                item.formula, item.high - item.low, reader.is_whole(item.formula)
            ):
                yield leaf, dimension, None
    for statement in program.statements:
        for part in () if statement in program.frozen else parts_of(statement.copies):
            if isinstance(part, logic.Test | logic.Set):
                node = part.expression if isinstance(part, logic.Test) else part.value
                span = 1.0 if isinstance(part, logic.Test) else _range_of(program, part.control)
                whole = reader.is_whole(node) and not program.delta.is_continuous
                yield from ((*found, statement.extent) for found in reader.leaves(node, span, whole))


def _range_of(program: Program, target: logic.Target) -> float:
    name = target if isinstance(target, str) else target.names()[0]
    return next(control.high - control.low for control in program.delta.controls if control.name == name)


class _Reader:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis

    def is_whole(self, node: Expression) -> bool:
        """With each PARAM that starts as a whole number taken to stay one."""

        def rename(name: str) -> str:
            whole = name.startswith("param:") and self._analysis.parameters[name[6:]].value % 1 == 0
            return "index:" if whole else name

        return self._analysis.is_whole(renamed(node, rename))

    def leaves(
        self, node: Expression, span: float, whole: bool, factor: bool = False
    ) -> Iterator[tuple[float | str, Dimension]]:
        """`span` is the range of the sum that the node is a term of. A `factor` moves by its own size."""
        if isinstance(node, float) or (isinstance(node, str) and node.startswith("param:")):
            value = node if isinstance(node, float) else self._analysis.parameters[node[6:]].value
            yield (
                node,
                Dimension(value, abs(value) / 2 if factor and value else STEP * (span or 1), whole=whole),
            )
        elif isinstance(node, Call) and is_comparison(node):
            yield from self._sides(node)
        elif isinstance(node, Call | Aggregate):
            for at, child in enumerate(inner := children(node)):
                if node.operator in _SAME_UNITS:
                    yield from self.leaves(child, span, whole, factor)
                else:
                    others = math.prod(map(self._size, (*inner[:at], *inner[at + 1 :])))
                    counts = node.operator in ("DIV", "MOD") and self.is_whole(child)
                    yield from self.leaves(child, span / others, counts, not isinstance(child, Call))

    def _sides(self, comparison: Call) -> Iterator[tuple[float | str, Dimension]]:
        """A threshold stays within the range of what it is compared with."""
        whole = all(map(self.is_whole, comparison.arguments))
        for at, side in enumerate(comparison.arguments):
            low, high = self._analysis.bounds(comparison.arguments[not at]) or (-math.inf, math.inf)
            for leaf, found in self.leaves(side, self._analysis.span(comparison), whole):
                bounded = leaf is side and low < found.value < high
                yield leaf, replace(found, low=low, high=high) if bounded else found

    def _size(self, node: Expression) -> float:
        return max(map(abs, self._analysis.bounds(node) or (1.0,))) or 1.0
