"""Brings the JSON of a delta of an earlier format up to date. Each step goes from one format to the next."""

from collections.abc import Callable
from typing import Any

from ratle_ir.expressions import Call, Expression, combined

Data = dict[str, Any]

_POSTFIX = {"+": 2, "-": 2, "*": 2, "/": 2, "DIV": 2, "MOD": 2, "ATAN2": 2, "SQRT": 1, "ABS": 1, "NEG": 1}


def _from_format_1(data: Data) -> Data:
    """Formulas were in postfix order, and were computed in float64."""
    if not isinstance(inputs := data.get("inputs"), list):
        return data
    return data | {
        "inputs": [_input(at, item) if isinstance(item, dict) else item for at, item in enumerate(inputs)]
    }


def _input(at: int, item: Data) -> Data:
    if not isinstance(postfix := item.get("formula"), list):
        return item
    stack: list[Expression] = []
    for token in postfix:
        count = _POSTFIX.get(token, 0) if isinstance(token, str) else 0
        if len(stack) < count:
            raise ValueError(f"inputs[{at}]: in its formula, `{token}` has too few values before it")
        if count:
            stack[-count:] = [combined(token, *stack[-2:]) if count == 2 else Call(token, (stack[-1],))]
        elif isinstance(token, str) or type(token) in (int, float):
            stack.append(token if isinstance(token, str) else float(token))
        else:
            raise ValueError(
                f"inputs[{at}]: its formula holds something that is no number, operator or input"
            )
    if len(stack) > 1:
        raise ValueError(f"inputs[{at}]: its formula leaves {len(stack)} values, not one")
    return item | {"formula": stack[0] if stack else None, "double": bool(stack)}


#: By the format that each one reads.
MIGRATIONS: dict[int, Callable[[Data], Data]] = {1: _from_format_1}


def migrated(data: Data) -> Data:
    while type(version := data.get("ir_version")) is int and version in MIGRATIONS:
        data = MIGRATIONS[version](data) | {"ir_version": version + 1}
    return data
