"""Brings the arithmetic of a comparison to the form `Σ coefficient * input  relation  number`."""

from dataclasses import dataclass

from ratle_ir import fold
from ratle_ir.logic import And, Compare, Condition, Constant, Not, Or, Relation
from ratlec.limits import MAX_NESTING, MAX_NUMBER
from ratlec.report import Fault
from ratlec.resolve.formulas import function_name
from ratlec.resolve.scope import Scope, as_number
from ratlec.resolve.vocabulary import Vocabulary
from ratlec.syntax import tree
from ratlec.syntax.tree import Node, Token

MIRRORED: dict[str, Relation] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
_DERIVE = "declare it as a derived input, `INPUT Name ::= ...`, and compare that"


@dataclass(slots=True)
class Linear:
    """`constant + Σ weight * input`, plus `factor * ABS(inner)` if there is an `inner`."""

    weights: dict[str, float]
    constant: float = 0.0
    inner: "Linear | None" = None
    factor: float = 0.0

    @property
    def fixed(self) -> bool:
        return not self.weights and self.inner is None

    def times(self, by: float) -> "Linear":
        weights = {name: weight * by for name, weight in self.weights.items()}
        return Linear(weights, self.constant * by, self.inner, self.factor * by)

    def over(self, by: float) -> "Linear":
        weights = {name: weight / by for name, weight in self.weights.items()}
        return Linear(weights, self.constant / by, self.inner, self.factor / by)

    def add(self, other: "Linear", sign: float) -> "Linear":
        """Add or subtract in place."""
        for name, weight in other.weights.items():
            self.weights[name] = self.weights.get(name, 0.0) + sign * weight
        self.constant += sign * other.constant
        if other.inner:
            self.inner, self.factor = other.inner, sign * other.factor
        return self


def unknown_name(word: str, at: Node, vocabulary: Vocabulary, scope: Scope) -> Fault:
    """Why a word that is neither an input nor a term can't stand in a condition."""
    key = fold(word)
    if key in vocabulary.actions:
        hint = "an action goes after THEN; a condition tests inputs and terms"
        return scope.fault("E301", f"`{word}` is an action, not a condition", at, hint)
    owners = [found.name for found in vocabulary.inputs.values() if key in map(fold, found.values)]
    if owners:
        return scope.fault("E301", f"`{word}` is a value, not an input", at, f"write `{owners[0]} IS {word}`")
    known = [*(found.name for found in vocabulary.inputs.values()), *vocabulary.terms.values()]
    hint = "declare it with INPUT, define it with INFER, or name earlier advice with --after"
    if key in scope.bindings:
        known, hint = [], f"write `?({word})` to splice in its value"
    return Fault("E201", f"no input or term is called `{word}`", at, hint, scope.related, word, known)


def linear(node: Node, vocabulary: Vocabulary, scope: Scope, depth: int) -> Linear:
    if isinstance(node, Token) and node.type in ("NAME", "NUMBER"):
        return _leaf(node, vocabulary, scope)
    if isinstance(node, tree.Chain) and node.rest[0][0].type not in ("PLUS", "MINUS"):
        depth += len(node.rest) - 1  # Each factor scales all that came before it.
    if depth > MAX_NESTING:
        raise scope.fault("E502", f"this nests more than {MAX_NESTING} levels deep", node, "multiply it out")
    if isinstance(node, tree.Chain):
        total = linear(node.first, vocabulary, scope, depth + 1)
        for operator, operand in node.rest:
            total = combine(total, operator.type, linear(operand, vocabulary, scope, depth + 1), node, scope)
        return total
    if isinstance(node, tree.Prefix) and node.operator != "NOT":
        return linear(node.part, vocabulary, scope, depth + 1).times(
            -1.0 if node.operator == "MINUS" else 1.0
        )
    if not isinstance(node, tree.Call):
        hint = "only numbers and inputs can be compared; a Boolean input or term is a condition by itself"
        raise scope.fault("E302", "expected a number here, not a condition", node, hint)
    name = function_name(node, scope)
    inner = linear(node.arguments[0], vocabulary, scope, depth + 1)
    if name != "ABS" or inner.inner:
        raise scope.fault("E303", f"a comparison is linear, and this {name} is not", node, _DERIVE)
    return Linear({}, abs(inner.constant)) if inner.fixed else Linear({}, 0.0, inner, 1.0)


def _leaf(token: Token, vocabulary: Vocabulary, scope: Scope) -> Linear:
    word = scope.word(token)
    if token.type == "NAME" and (found := vocabulary.inputs.get(fold(word))):
        return Linear({found.name: 1.0})
    if token.type == "NUMBER" or as_number(word) is not None:
        return Linear({}, scope.number(token))
    if fold(word) in vocabulary.terms:
        hint = f"write `{word}` or `NOT {word}` by itself"
        raise scope.fault("E302", f"`{word}` is a term, which is true or false, not a number", token, hint)
    raise unknown_name(word, token, vocabulary, scope)


def combine(left: Linear, operator: str, right: Linear, at: Node, scope: Scope) -> Linear:
    if operator in ("PLUS", "MINUS"):
        if left.inner and right.inner:
            raise scope.fault("E303", "a comparison may have only one ABS", at, _DERIVE)
        return left.add(right, 1.0 if operator == "PLUS" else -1.0)
    if operator == "STAR":
        if not left.fixed and not right.fixed:
            raise scope.fault("E303", "a comparison is linear, and this multiplies inputs", at, _DERIVE)
        return right.times(left.constant) if left.fixed else left.times(right.constant)
    if not right.fixed or (operator != "SLASH" and not left.fixed):
        what = "divides by an input" if operator == "SLASH" else f"takes {operator} of an input"
        raise scope.fault("E303", f"a comparison is linear, and this {what}", at, _DERIVE)
    if right.constant == 0:
        raise scope.fault("E304", "this divides by zero", at, "divide by something else")
    if operator == "SLASH":
        return left.over(right.constant)
    return Linear({}, divmod(left.constant, right.constant)[operator == "MOD"])


@dataclass(slots=True)
class Comparer:
    """Makes the conditions for one comparison in the source."""

    at: Node
    scope: Scope
    within: float | None

    def against_zero(self, total: Linear, relation: Relation) -> Condition:
        """`total relation 0`."""
        inner = total.inner
        if inner is None or total.factor == 0:
            return self._compare(total.weights, relation, -total.constant)
        relation = relation if total.factor > 0 else MIRRORED[relation]
        bound = Linear(total.weights, total.constant).over(-total.factor)
        if not any(bound.weights.values()):
            return self._compare(inner.weights, relation, bound.constant, around=-inner.constant)
        if relation in ("=", "!="):
            equal = And((self._folded(inner, ">=", bound), self._folded(inner, "<=", bound)))
            return equal if relation == "=" else Not(equal)
        return self._folded(inner, relation, bound)

    def between(self, total: Linear, low: float, high: float) -> Condition:
        inner, low, high = total.inner, low - total.constant, high - total.constant
        if inner is None or total.factor == 0:
            return self._compare(total.weights, "in", low, high)
        if any(total.weights.values()):
            raise self.scope.fault("E303", "IN takes a sum of inputs or an ABS, not both", self.at, _DERIVE)
        low, high = sorted((low / total.factor, high / total.factor))
        return self._compare(inner.weights, "in", low, high, -inner.constant)

    def _folded(self, inner: Linear, relation: Relation, bound: Linear) -> Condition:
        """`ABS(inner) relation bound`, as one comparison for each sign of `inner`."""
        above = self.against_zero(inner.times(1.0).add(bound, -1.0), relation)
        below = self.against_zero(inner.times(1.0).add(bound, 1.0), MIRRORED[relation])
        return And((above, below)) if relation in ("<", "<=") else Or((above, below))

    def _compare(
        self,
        weights: dict[str, float],
        relation: Relation,
        value: float,
        upper: float | None = None,
        around: float | None = None,
    ) -> Condition:
        for number in (value, upper or 0.0, around or 0.0, *weights.values()):
            if not abs(number) <= MAX_NUMBER:
                hint = f"the limit is {MAX_NUMBER:g}"
                raise self.scope.fault("E207", "a number in this comparison grows too large", self.at, hint)
        coefficients = tuple([pair for pair in weights.items() if pair[1]])
        if not coefficients:
            return Constant(_holds(abs(around or 0.0), relation, value, upper or 0.0))
        around = None if around is None else around + 0.0
        return Compare(coefficients, relation, value + 0.0, upper, around, self.within)


def _holds(total: float, relation: Relation, value: float, upper: float) -> bool:
    if relation == "in":
        return value <= total <= upper
    if relation == "!=":
        return total != value
    return ("<" if total < value else ">" if total > value else "=") in relation
