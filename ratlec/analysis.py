"""What is known of an expression without an observation: its type, its range, and perhaps its value."""

import math
from collections.abc import Iterable, Mapping

from ratle_ir import Input, Parameter
from ratle_ir.expressions import Aggregate, Call, Category, Element, Expression, is_partial, references
from ratle_ir.logic import Compare
from ratle_ir.operators import OPERATORS, Interval
from ratlec.limits import MAX_NUMBER


def default_band(span: float) -> float:
    """Section 6.2.3 of the thesis: one unit wide, or a tenth of the range compared where that is below 10."""
    return max(span / 10, 1 / MAX_NUMBER) if 0 < span < 10 else 1.0


class Analysis:
    """Knows the inputs and parameters that it has been told to `add`, by their declared names.

    `partial` are the inputs that may be undefined or infinite, and `tuned` those that read a PARAM.
    """

    def __init__(self, declared: Iterable[Input | Parameter] = ()) -> None:
        self.inputs: dict[str, Input] = {}
        self.parameters: dict[str, Parameter] = {}
        self.partial: set[str] = set()
        self.tuned: set[str] = set()
        self._whole: set[str] = set()
        for item in declared:
            self.add(item)

    def add(self, item: Input | Parameter) -> None:
        if isinstance(item, Parameter):
            self.parameters[item.name] = item
            return
        self.inputs[item.name] = item
        if item.type != "real" if item.formula is None else self.is_whole(item.formula):
            self._whole.add(item.name)
        if item.formula is not None:
            if is_partial(item.formula) or not self.partial.isdisjoint(inputs_of(item.formula)):
                self.partial.add(item.name)
            if self.is_tuned(item.formula):
                self.tuned.add(item.name)

    def input_of(self, expression: Expression) -> Input | None:
        """The input that it is, or is an element of."""
        if isinstance(expression, str):
            return self.inputs[expression[6:]] if expression.startswith("input:") else None
        return self.inputs[expression.input] if isinstance(expression, Element) else None

    def is_tuned(self, expression: Expression) -> bool:
        return any(
            self.parameters[name[6:]].tunable if name.startswith("param:") else name[6:] in self.tuned
            for name in references(expression)
        )

    def is_truth(self, expression: Expression) -> bool:
        if isinstance(expression, Call):
            return OPERATORS[expression.operator].result == "truth"
        if isinstance(expression, Aggregate):
            return expression.operator in ("ANY", "ALL")
        found = self.input_of(expression)
        return found is not None and found.type == "boolean"

    def is_whole(self, expression: Expression) -> bool:
        """Whether it is a whole number wherever it is finite."""
        if isinstance(expression, str):
            kind, _, name = expression.partition(":")
            if kind == "param":
                return not self.parameters[name].tunable and self.parameters[name].value % 1 == 0
            return kind == "index" or name in self._whole
        if isinstance(expression, Call):
            result = OPERATORS[expression.operator].result
            return all(map(self.is_whole, expression.arguments)) if result == "closed" else result != "real"
        if isinstance(expression, Aggregate):
            return expression.operator not in ("SUM", "MIN", "MAX") or self.is_whole(expression.body)
        if isinstance(expression, Element):
            return expression.input in self._whole
        return isinstance(expression, Category) or expression % 1 == 0

    def compares_whole_numbers(self, comparison: Call) -> bool:
        """A bare number on one side may be any."""
        return all(isinstance(side, float) or self.is_whole(side) for side in comparison.arguments)

    def constant(self, expression: Expression) -> float | None:
        """Its value, if it is made of numbers and CONSTs alone."""
        if isinstance(expression, float):
            return expression
        if isinstance(expression, str) and expression.startswith("param:"):
            found = self.parameters[expression[6:]]
            return None if found.tunable else found.value
        if not isinstance(expression, Call):
            return None
        values = []
        for argument in expression.arguments:
            if (value := self.constant(argument)) is None:
                return None
            values.append(value)
        return _computed(Call(expression.operator, tuple(values)))

    def bounds(self, expression: Expression, loops: Mapping[str, Interval] = {}) -> Interval | None:
        """Where it usually lies, by its inputs' ranges, or None if there is no telling."""
        if found := self.input_of(expression):
            return found.low, found.high
        if isinstance(expression, str):
            if expression.startswith("index:"):
                return loops.get(expression[6:])
            expression = self.parameters[expression[6:]].value
        if isinstance(expression, Call | Aggregate):
            result = (
                self._call(expression, loops)
                if isinstance(expression, Call)
                else self._aggregate(expression, loops)
            )
            fits = result and abs(result[0]) <= MAX_NUMBER and abs(result[1]) <= MAX_NUMBER
            return (result[0] + 0.0, result[1] + 0.0) if result and fits else None
        assert not isinstance(expression, Element)
        number = expression.number if isinstance(expression, Category) else expression
        return number, number

    def span(self, comparison: Compare | Call) -> float:
        """How widely the difference of its sides ranges. A side with no known range is taken as [-1, 1]."""
        if isinstance(comparison, Call):
            sides = (self.bounds(side) or (-1.0, 1.0) for side in comparison.arguments[:2])
            return sum(high - low for low, high in sides)
        span = 0.0
        for name, weight in comparison.coefficients:
            span += abs(weight) * (self.inputs[name].high - self.inputs[name].low)
        return span

    def band(self, compare: Compare) -> float | None:
        """The width over which it is fuzzy, or None for whole numbers."""
        pairs = compare.coefficients
        if compare.within is None and all(self.inputs[n].type != "real" and w % 1 == 0 for n, w in pairs):
            return None
        return compare.within or default_band(self.span(compare))

    def _call(self, call: Call, loops: Mapping[str, Interval]) -> Interval | None:
        entry = OPERATORS[call.operator]
        ranges = [self.bounds(argument, loops) for argument in call.arguments]
        known = [found or (-2 * MAX_NUMBER, 2 * MAX_NUMBER) for found in ranges]
        try:
            result = entry.bounds(*known[: entry.arity])
            for further in known[entry.arity :]:
                result = result and entry.bounds(result, further)
        except (OverflowError, ValueError):
            return None
        # What is still huge got that from an argument with no range.
        return None if result and None in ranges and result[1] - result[0] > math.sqrt(MAX_NUMBER) else result

    def _aggregate(self, aggregate: Aggregate, loops: Mapping[str, Interval]) -> Interval | None:
        ranges = {
            loop.name: (float(loop.first), float(max(loop.first, loop.last))) for loop in aggregate.loops
        }
        count = math.prod(loop.size for loop in aggregate.loops)
        if aggregate.operator in ("ARGMIN", "ARGMAX"):
            return ranges[aggregate.loops[0].name]
        if aggregate.operator in ("ANY", "ALL", "COUNT"):
            return 0.0, float(count if aggregate.operator == "COUNT" else 1)
        body = self.bounds(aggregate.body, {**loops, **ranges})
        if body is None or aggregate.operator != "SUM":
            return body
        low, high = body if aggregate.where is None else (min(body[0], 0), max(body[1], 0))
        return count * low, count * high


def inputs_of(expression: Expression) -> list[str]:
    return [name[6:] for name in references(expression) if name.startswith("input:")]


def _computed(call: Call) -> float:
    from ratle_ir import IR_VERSION, Delta
    from ratle_ir.arithmetic import Scope  # numpy is slow to import

    return float(Scope(Delta.model_construct(ir_version=IR_VERSION), {}).value(call).numbers[0])
