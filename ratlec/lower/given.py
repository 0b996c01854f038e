"""NEVER reads each PARAM as it was given, so its copy of an expression holds numbers in their place."""

from dataclasses import replace

from ratle_ir.expressions import Aggregate, Call, Element, Expression
from ratlec.analysis import Analysis
from ratlec.limits import MAX_COPIES, MAX_NESTING


class GivenValues:
    """Derived inputs that read a PARAM are written out too. `excess` says that this went past a limit."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._copied, self.excess = analysis, 0, False

    def substitute(self, expression: Expression) -> Expression:
        return self._copy(expression, "", 0) if self._analysis.is_tuned(expression) else expression

    def _copy(self, node: Expression, suffix: str, depth: int) -> Expression:
        """The `suffix` keeps the loop variables of a formula apart from those around its reader."""
        self._copied += 5 * bool(suffix)
        self.excess |= self._copied > MAX_COPIES or depth > MAX_NESTING * (1 if suffix else 3)
        if self.excess:
            return 0.0
        if isinstance(node, Call):
            return Call(node.operator, tuple([self._copy(x, suffix, depth + 1) for x in node.arguments]))
        if isinstance(node, Element):
            return Element(node.input, tuple([self._copy(x, suffix, depth + 1) for x in node.indices]))
        if isinstance(node, Aggregate):
            loops = tuple(replace(loop, name=loop.name + suffix) for loop in node.loops)
            where = None if node.where is None else self._copy(node.where, suffix, depth + 1)
            return Aggregate(node.operator, self._copy(node.body, suffix, depth + 1), loops, where)
        return self._reference(node, suffix, depth) if isinstance(node, str) else node

    def _reference(self, reference: str, suffix: str, depth: int) -> Expression:
        kind, _, name = reference.partition(":")
        if kind == "param":
            return self._analysis.parameters[name].value
        if kind == "index":
            return reference + suffix
        formula = self._analysis.inputs[name].formula if name in self._analysis.tuned else None
        return reference if formula is None else self._copy(formula, f"{suffix}'", depth + 1)
