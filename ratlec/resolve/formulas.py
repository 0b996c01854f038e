"""A derived input's formula: its expression, and the range that its values lie in."""

import math
from collections.abc import Mapping

from ratle_ir import Input, fold
from ratle_ir.expressions import Call, Expression, combined
from ratlec.limits import MAX_NESTING, MAX_NUMBER
from ratlec.report import Fault
from ratlec.resolve.scope import Scope, as_number
from ratlec.syntax import tree
from ratlec.syntax.tokens import FUNCTIONS
from ratlec.syntax.tree import Node, Token

#: The least and greatest value, or None where there is no telling.
Interval = tuple[float, float] | None


class Formula:
    def __init__(self, inputs: Mapping[str, Input], scope: Scope, node: Node) -> None:
        self._inputs, self._scope = inputs, scope
        self._stack: list[Expression] = []
        self.reads: set[str] = set()
        self.range = self._value(node, 0)
        (self.expression,) = self._stack

    def _value(self, node: Node, depth: int) -> Interval:
        if depth > MAX_NESTING:
            message = f"this nests more than {MAX_NESTING} levels deep"
            raise self._scope.fault("E502", message, node, "derive the inner parts first")
        if isinstance(node, Token) and node.type in ("NAME", "NUMBER"):
            return self._leaf(node)
        if isinstance(node, tree.Prefix) and node.operator != "NOT":
            part = self._value(node.part, depth + 1)
            return self._apply("NEG", part, part) if node.operator == "MINUS" else part
        if isinstance(node, tree.Call):
            name = function_name(node, self._scope)
            arguments = [self._value(argument, depth + 1) for argument in node.arguments]
            return self._apply(name, arguments[0], arguments[-1])
        if not isinstance(node, tree.Chain):
            hint = "a formula has numbers, inputs, + - * / DIV MOD, ABS, SQRT and ATAN2"
            raise self._scope.fault("E302", "expected a number here, not a condition", node, hint)
        left = self._value(node.first, depth + 1)
        for operator, operand in node.rest:
            right = self._value(operand, depth + 1)
            if right == (0, 0) and operator.type in ("SLASH", "DIV", "MOD"):
                raise self._scope.fault("E304", "this divides by zero", operand, "divide by something else")
            left = self._apply(operator.text.upper(), left, right)
        return left

    def _leaf(self, token: Token) -> Interval:
        word = self._scope.word(token)
        if as_number(word) is not None:
            value = self._scope.number(token)
            self._stack.append(value)
            return value, value
        found = self._inputs.get(fold(word))
        if found is None:
            known = [other.name for other in self._inputs.values()]
            hint = "a formula reads inputs that are declared above it"
            raise Fault(
                "E201", f"no earlier input is called `{word}`", token, hint, self._scope.related, word, known
            )
        self._stack.append(f"input:{found.name}")
        self.reads.add(found.name)
        return found.low, found.high

    def _apply(self, operator: str, left: Interval, right: Interval) -> Interval:
        if operator in ("NEG", "ABS", "SQRT"):
            self._stack[-1] = Call(operator, (self._stack[-1],))
        else:
            self._stack[-2:] = [combined(operator, *self._stack[-2:])]
        if operator == "ATAN2":
            return -math.pi, math.pi
        result = _interval(operator, left, right) if left and right else None
        return (result[0] + 0.0, result[1] + 0.0) if result and max(map(abs, result)) <= MAX_NUMBER else None


def function_name(call: tree.Call, scope: Scope) -> str:
    """The function that is called, once it is seen to exist and to have the right number of arguments."""
    word = scope.word(call.function)
    name = word.upper()
    if name not in FUNCTIONS:
        hint = f"there are {', '.join(FUNCTIONS)}"
        raise Fault(
            "E203", f"no function is called `{word}`", call.function, hint, scope.related, word, FUNCTIONS
        )
    if len(call.arguments) != FUNCTIONS[name]:
        example = "ATAN2(y, x)" if name == "ATAN2" else f"{name}(x)"
        raise scope.fault("E305", f"{name} has the wrong number of arguments", call, f"write `{example}`")
    return name


def _interval(operator: str, left: tuple[float, float], right: tuple[float, float]) -> Interval:
    (low, high), (least, most) = left, right
    match operator:
        case "NEG":
            return -high, -low
        case "ABS":
            return max(low, -high, 0), max(-low, high)
        case "SQRT":
            return math.sqrt(max(low, 0)), math.sqrt(max(high, 0))
        case "+":
            return low + least, high + most
        case "-":
            return low - most, high - least
        case "MOD":
            return min(least, 0), max(most, 0)
        case "*":
            corners = [a * b for a in left for b in right]
        case _ if least <= 0 <= most:
            return None
        case _:
            corners = [a / b if operator == "/" else a // b for a in left for b in right]
    return min(corners), max(corners)
