"""A delta's vocabulary as source text."""

from ratle_ir import Action, Delta, Input
from ratle_ir.delta import OPERATORS, Scalar
from ratlec.printer import number


def declarations_of(delta: Delta) -> list[str]:
    """The declarations that the delta was compiled with, or else ones that say what it holds."""
    if delta.declarations:
        return list(delta.declarations)
    return [
        *([f'ENVIRONMENT "{delta.environment}"'] if delta.environment else []),
        *map(_input, delta.inputs),
        *map(_action, delta.actions),
        *(f"ATTRIBUTE {_setting(*pair)}" for pair in delta.attributes),
    ]


def _input(found: Input) -> str:
    kind = f"IN [{number(found.low)}, {number(found.high)}]"
    if found.type != "real":
        others = {"integer": f"INTEGER {kind}", "boolean": "BOOLEAN"}
        kind = others.get(found.type, f"ONE_OF ({', '.join(found.values)})")
    if found.formula:
        return f"INPUT {found.name} {kind} ::= {_infix(found.formula)}"
    return f"INPUT {found.name} AT {found.index} {kind}"


def _infix(formula: tuple[float | str, ...]) -> str:
    stack: list[str] = []
    for item in formula:
        if not isinstance(item, str):
            stack.append(number(item))
        elif item not in OPERATORS:
            stack.append(item.removeprefix("input:"))
        elif OPERATORS[item] == 1:
            stack.append(f"{'-' if item == 'NEG' else item}({stack.pop()})")
        else:
            right, left = stack.pop(), stack.pop()
            stack.append(f"ATAN2({left}, {right})" if item == "ATAN2" else f"({left} {item} {right})")
    return stack[0]


def _action(action: Action) -> str:
    point = f" = [{', '.join(map(number, action.point))}]" if action.point else ""
    operator = f" WITH {', '.join(_setting(*pair) for pair in action.operator)}" if action.operator else ""
    return f"ACTION {action.name}{point}{operator}"


def _setting(name: str, value: Scalar) -> str:
    return f'"{name}" = "{value}"' if isinstance(value, str) else f'"{name}" = {value}'
