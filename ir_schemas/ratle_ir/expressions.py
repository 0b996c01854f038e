"""Expressions, kept as the teacher wrote them: rounding depends on the order of the arithmetic.

A leaf is a number, or a reference: `input:NAME` for an input that is no array, `param:NAME`, or
`index:NAME` for the variable of an enclosing loop. Truth is 1 or 0. NaN stands for "undefined".
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import Discriminator, StrictFloat, StrictInt, StrictStr, Tag

Reduction = Literal["ANY", "ALL", "COUNT", "SUM", "MIN", "MAX", "ARGMIN", "ARGMAX"]


@dataclass(frozen=True, slots=True)
class Call:
    """A key of `operators.OPERATORS`. One that `chains` takes further arguments from left to right."""

    operator: str
    arguments: tuple["Expression", ...]
    kind: Literal["call"] = "call"


@dataclass(frozen=True, slots=True)
class Element:
    """An element of an array, by an index for each axis, or by one position in C order.

    It is undefined where an index is not a whole number within its range.
    """

    input: str
    indices: tuple["Expression", ...]
    kind: Literal["element"] = "element"


@dataclass(frozen=True, slots=True)
class Category:
    """A value of a ONE_OF input: its name, and the number that stands for it."""

    name: str
    number: StrictFloat
    kind: Literal["category"] = "category"


@dataclass(frozen=True, slots=True)
class Loop:
    """`FOR name IN first..last`, with both ends. For `FOR name IN array` those are positions in C order."""

    name: str
    first: StrictInt
    last: StrictInt
    array: str = ""

    @property
    def size(self) -> int:
        return max(0, self.last - self.first + 1)


@dataclass(frozen=True, slots=True)
class Aggregate:
    """The body, over every combination of the loops' values `where` holds. The last loop varies fastest.

    ARGMIN and ARGMAX have one loop, and give its variable's first best value. Over nothing they are
    undefined, MIN is infinite and MAX is minus that. An undefined element counts as false in ANY, ALL
    and COUNT, and leaves the others undefined.
    """

    operator: Reduction
    body: "Expression"
    loops: tuple[Loop, ...]
    where: "Expression | None" = None
    kind: Literal["aggregate"] = "aggregate"


def _tag(value: Any) -> Any:
    if isinstance(value, str | int | float):
        return "reference" if isinstance(value, str) else "number"
    return value.get("kind") if isinstance(value, dict) else getattr(value, "kind", None)


Expression = Annotated[
    Annotated[StrictFloat, Tag("number")]
    | Annotated[StrictStr, Tag("reference")]
    | Annotated[Call, Tag("call")]
    | Annotated[Element, Tag("element")]
    | Annotated[Category, Tag("category")]
    | Annotated[Aggregate, Tag("aggregate")],
    Discriminator(_tag, custom_error_type="expression", custom_error_message="This is not an expression"),
]


def combined(operator: str, left: Expression, right: Expression) -> Call:
    """`left operator right`. Sums and products stay flat however long they grow, and round as written."""
    if operator == "-":
        operator, right = "+", Call("NEG", (right,))
    if operator in ("+", "*") and isinstance(left, Call) and left.operator == operator:
        return Call(operator, (*left.arguments, right))
    return Call(operator, (left, right))


def children(expression: Expression) -> tuple[Expression, ...]:
    if isinstance(expression, Call):
        return expression.arguments
    if isinstance(expression, Element):
        return expression.indices
    if isinstance(expression, Aggregate):
        return (expression.body,) if expression.where is None else (expression.body, expression.where)
    return ()


def nodes(expression: Expression) -> Iterator[Expression]:
    """The expression and all that is inside it, in the order of its text."""
    pending = [expression]
    while pending:
        yield (node := pending.pop())
        pending += reversed(children(node))


def references(expression: Expression) -> list[str]:
    """The inputs and parameters that it reads itself, each once. An array is `input:NAME` here too."""
    found = (f"input:{x.input}" if isinstance(x, Element) else x for x in nodes(expression))
    return list(dict.fromkeys(x for x in found if isinstance(x, str) and not x.startswith("index:")))


def renamed(expression: Expression, rename: Callable[[str], str]) -> Expression:
    """The expression with each reference changed by a function."""
    if isinstance(expression, Call):
        return Call(expression.operator, tuple(renamed(x, rename) for x in expression.arguments))
    if isinstance(expression, Element):
        name = rename(f"input:{expression.input}").removeprefix("input:")
        return Element(name, tuple(renamed(x, rename) for x in expression.indices))
    if isinstance(expression, Aggregate):
        where = None if expression.where is None else renamed(expression.where, rename)
        return replace(expression, body=renamed(expression.body, rename), where=where)
    return rename(expression) if isinstance(expression, str) else expression


def is_partial(expression: Expression) -> bool:
    """Whether it may be undefined or infinite although all that it reads is finite."""
    return any(map(_is_partial, nodes(expression)))


def _is_partial(node: Expression) -> bool:
    if isinstance(node, Aggregate):
        return node.operator in ("MIN", "MAX", "ARGMIN", "ARGMAX")
    if isinstance(node, Element):
        return not all(isinstance(index, float) for index in node.indices)
    if isinstance(node, Call) and node.operator in ("/", "DIV", "MOD"):
        return not (isinstance(node.arguments[1], float) and node.arguments[1])
    return isinstance(node, Call) and node.operator == "SQRT"
