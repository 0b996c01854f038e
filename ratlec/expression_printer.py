"""Prints an expression with the fewest parentheses that read back as the same tree."""

from collections.abc import Mapping

from ratle_ir.expressions import Aggregate, Call, Category, Element, Expression, Loop
from ratle_ir.operators import INEQUALITIES

#: The variable of the loop that an aggregate of a whole array, such as `SUM(Due)`, stands for.
UNNAMED = "#"
_OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _ATOM = range(7)
_LEVELS = {
    **{"OR": _OR, "AND": _AND, "NOT": _NOT, "+": _SUM},
    **dict.fromkeys(("<", "<=", ">", ">=", "=", "!=", "IN"), _COMPARISON),
    **dict.fromkeys(("*", "/", "DIV", "MOD"), _PRODUCT),
}
#: The loop of each variable in scope, by its reference.
_Loops = Mapping[str, Loop]


def number(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value) + 0.0).removesuffix(".0")


def as_test(expression: Expression) -> str:
    return _text(expression, _COMPARISON, {})


def as_value(expression: Expression) -> str:
    return _text(expression, _SUM, {})


def _text(node: Expression, least: int, loops: _Loops) -> str:
    """`least` is the lowest precedence that may stand here with no parentheses."""
    if isinstance(node, str):
        return node.partition(":")[2]
    if isinstance(node, float):
        return number(node)
    if isinstance(node, Call):
        level = _LEVELS.get(node.operator, _ATOM)
        return _call(node, level, loops) if level >= least else f"({_call(node, level, loops)})"
    if isinstance(node, Element):
        return _element(node, loops)
    if isinstance(node, Aggregate):
        return _aggregate(node, loops)
    return node.name if isinstance(node, Category) else number(node)


def _call(call: Call, level: int, loops: _Loops) -> str:
    operator, first, others = call.operator, call.arguments[0], call.arguments[1:]
    if operator in INEQUALITIES:
        return f"{_text(first, _SUM, loops)} {operator} {_text(others[0], _SUM, loops)}"
    if operator in ("NEG", "NOT"):
        return ("-" if operator == "NEG" else "NOT ") + _text(first, level, loops)
    if level == _ATOM:
        return f"{operator}({', '.join([_text(x, _SUM, loops) for x in call.arguments])})"
    words = [_text(first, level + (level < _SUM), loops)]
    if operator == "IN":
        return f"{words[0]} IN [{', '.join([_text(x, _SUM, loops) for x in others])}]"
    for other in others:
        sign = operator
        if operator == "+" and isinstance(other, Call) and other.operator == "NEG":
            sign, other = "-", other.arguments[0]
        elif isinstance(other, Category):
            sign = {"=": "IS", "!=": "IS NOT"}.get(operator, operator)
        words += [sign, _text(other, level + 1, loops)]
    return " ".join(words)


def _element(element: Element, loops: _Loops) -> str:
    array, dot, field = element.input.partition(".")
    loop = loops.get(element.indices[0]) if isinstance(element.indices[0], str) else None
    if loop and loop.array and len(element.indices) == 1 and loop.array in (array, element.input):
        return loop.name if loop.array == element.input else f"{loop.name}.{field}"
    return f"{array}[{', '.join([_text(x, _SUM, loops) for x in element.indices])}]{dot}{field}"


def _aggregate(aggregate: Aggregate, loops: _Loops) -> str:
    if aggregate.loops[0].name.startswith(UNNAMED):
        return f"{aggregate.operator}({aggregate.loops[0].array})"
    inner = {**loops, **{f"index:{loop.name}": loop for loop in aggregate.loops}}
    sources = ", ".join([f"{x.name} IN {x.array or f'{x.first}..{x.last}'}" for x in aggregate.loops])
    where = "" if aggregate.where is None else f" WHERE {_text(aggregate.where, _OR, inner)}"
    return f"{aggregate.operator}({_text(aggregate.body, _OR, inner)} FOR {sources}{where})"
