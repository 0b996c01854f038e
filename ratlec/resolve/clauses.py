"""Reads the parts that declarations share: new names, ranges, shapes and clauses."""

import math

from ratle_ir import fold
from ratle_ir.delta import Scalar
from ratlec.limits import MAX_LOOPS
from ratlec.report import Fault, Report
from ratlec.resolve.expressions import Expressions
from ratlec.resolve.scope import Scope, as_number
from ratlec.syntax import tree
from ratlec.syntax.tree import Node, Range, Token

#: The clauses that say where an input lies, and not what it holds.
PLACING = {"AT", "FROM", "OF"}


class ClauseReader:
    def __init__(self, expressions: Expressions, report: Report) -> None:
        self.expressions, self._report = expressions, report
        self._claims: dict[tuple[str, str], Node] = {}

    def claim(self, table: str, key: str, message: str, at: Node, scope: Scope, hint: str) -> None:
        if first := self._claims.get((table, key)):
            raise twice(message, at, first, scope, hint)
        self._claims[table, key] = at

    def new(self, what: str, token: Token, scope: Scope, table: str = "") -> str:
        name = scope.new_name(token)
        message = f"the {what} `{name}` is declared twice"
        self.claim(table or what, fold(name), message, token, scope, "rename or remove one")
        return name

    def range(self, bounds: Range, scope: Scope) -> tuple[float, float]:
        low, high = (
            scope.number(end) if isinstance(end, Token) else self.expressions.constant(end, scope)
            for end in bounds
        )
        return scope.ordered(low, high, bounds)

    def shape(self, sizes: list[Node], limit: int, each: int, at: Node, scope: Scope) -> tuple[int, ...]:
        shape = tuple(self.expressions.whole(size, scope) for size in sizes)
        if min(shape, default=1) < 1:
            raise scope.fault("E207", "an array has at least one element", at, "give it a size of 1 or more")
        if len(shape) > MAX_LOOPS or math.prod(shape) * each > limit:
            message = f"an array has at most {limit:,} values, on at most {MAX_LOOPS} axes"
            self._report.abandon("E508", message, at, "make it smaller", scope.related)
        return shape


def twice(message: str, at: Node, first: Node, scope: Scope, hint: str) -> Fault:
    others = () if first is at else ((first, "the first is here"),)
    return Fault("E204", message, at, hint, (*others, *scope.related))


def by_keyword(listed: list[tree.Clause], scope: Scope) -> dict[str, tree.Clause]:
    """The clauses by keyword, once they are seen to agree."""
    clauses: dict[str, tree.Clause] = {}
    for clause in listed:
        for other in clauses:
            pair = {other, clause.keyword}
            if len(pair) == 1 or (pair & {"BOOLEAN", "ONE_OF", "FIELDS"} and not pair & PLACING):
                message = f"{clause.keyword} cannot follow {other} in one declaration"
                raise scope.fault("E210", message, clause, "remove one of them")
        clauses[clause.keyword] = clause
    return clauses


def scalar(token: Token, scope: Scope) -> Scalar:
    text = scope.word(token)
    if token.type == "STRING" or as_number(text) is None:
        return text.strip('"')
    value = scope.number(token)
    return int(value) if text.lstrip("+-").isdigit() else value
