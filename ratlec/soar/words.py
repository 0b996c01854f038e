"""What a vocabulary makes of Soar's attributes, values and operators."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, cast

from ratle_ir import Action, Input, fold, logic
from ratle_ir.delta import Scalar
from ratlec.limits import MAX_NUMBER
from ratlec.report import Fault
from ratlec.resolve.vocabulary import Vocabulary
from ratlec.soar.facts import Path
from ratlec.soar.script import Token

#: A number, a symbol as `plain` gives it, or whatever an input holds.
Thing = float | str | Input
#: A condition, or a truth that is known already.
Truth = logic.Condition | bool

INPUT_LINK = ("io", "input-link")
_RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    **{"=": operator.eq, "<>": operator.ne},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_TRUTHS: dict[Thing, bool] = {
    **dict.fromkeys(("true", "yes", "t", 1.0), True),
    **dict.fromkeys(("false", "no", "nil", 0.0), False),
}


def plain(name: str) -> str:
    """The form in which Soar's symbols meet our names: case, hyphens, underscores and dots don't count."""
    return fold(name).replace("-", "").replace("_", "").replace(".", "")


def constant(token: Token) -> float | str:
    value = token.value
    if isinstance(value, float) and not abs(value) <= MAX_NUMBER:
        raise Fault("E207", "this number is too large", token, f"the limit is {MAX_NUMBER:g}")
    return plain(value) if isinstance(value, str) else value


def soar_name(name: str) -> str:
    """`JunctionColor` as Soar programmers spell it, `junction-color`."""
    joints = (before.islower() and letter.isupper() for before, letter in zip(f" {name}", name, strict=False))
    return "".join("-" * joint + letter for joint, letter in zip(joints, name, strict=True)).lower()


def operator_of(action: Action) -> tuple[tuple[str, Scalar], ...]:
    """Without WITH, an action's operator has just its name."""
    return action.operator or (("name", soar_name(action.name)),)


def _table(pairs: Iterable[tuple[str, Scalar]]) -> dict[str, list[Thing]]:
    table: dict[str, dict[Thing, None]] = defaultdict(dict)
    for name, value in pairs:
        table[plain(name)][plain(value) if isinstance(value, str) else float(value)] = None
    return {name: list(values) for name, values in table.items()}


class Words:
    """The values of each attribute: `state` by its plain name, and the same for each of the `operators`."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        inputs, actions = [x for x in vocabulary.inputs.values() if not x.shape], vocabulary.actions.values()
        self.state = _table([("superstate", "nil"), ("type", "state")]) | _table(vocabulary.attributes)
        named: dict[str, list[Thing]] = defaultdict(list)
        for found in inputs:
            named[plain(found.name)].append(found)
        self.state |= named
        self.operators = {action.name: _table(operator_of(action)) for action in actions}
        self.attributes = [*(soar_name(x.name) for x in inputs), *(name for name, _ in vocabulary.attributes)]
        #: For each attribute of an operator, the values that it has in some action, as they are spelled.
        self.operator_values: dict[str, dict[Thing, str]] = defaultdict(dict)
        for name, value in (pair for action in actions for pair in operator_of(action)):
            self.operator_values[plain(name)][_table([("", value)])[""][0]] = str(value).lower()
        self._keys: dict[Path, str] = {}
        self._choices = {x.name: {plain(value): value for value in x.values} for x in inputs}

    def key(self, path: Path) -> str:
        """The plain name of the input or attribute at a path, which may lead through the input link."""
        if path not in self._keys:
            self._keys[path] = plain("".join(path[2:] if path[:2] == INPUT_LINK else path))
        return self._keys[path]

    def compare(self, left: Thing, relation: str, right: Thing, at: Token) -> Truth:
        if relation == "<=>":
            return _numeric(left) == _numeric(right)
        if not isinstance(left, Input):
            if isinstance(right, Input):
                return self.compare(right, _MIRRORED.get(relation, relation), left, at)
            alike = type(left) is type(right)
            return _RELATIONS[relation](left, right) if alike else relation == "<>"
        if _numeric(left) or (left.type == "boolean" and relation in _MIRRORED and _numeric(right)):
            return _arithmetic(left, relation, right, at)
        if relation in _MIRRORED:
            hint = "list the values that you mean, as in `<< a b >>`"
            raise Fault("E602", f"the values of `{left.name}` have no order", at, hint)
        equal = self._equal(left, right, at)
        return equal if relation == "=" else negation(equal)

    def _equal(self, left: Input, right: Thing, at: Token) -> Truth:
        choices = self._choices[left.name]
        if isinstance(right, Input):
            both = [value for value in choices or ("true", "false") if self._holds(right, value)]
            return either([every([self._equal(side, x, at) for side in (left, right)]) for x in both])
        if not self._holds(left, right):
            if at.kind == "variable":
                return False
            known = [soar_name(value) for value in left.values] or ["true", "false"]
            message, hint = f"`{left.name}` is never `{at.text}`", f"it is one of {', '.join(known[:20])}"
            raise Fault("E602", message, at, hint, name=at.text, known=known)
        if choices:
            return logic.Is(left.name, choices[cast(str, right)])
        return logic.Flag(left.name) if _TRUTHS[right] else logic.Not(logic.Flag(left.name))

    def _holds(self, found: Input, value: Thing) -> bool:
        return value in (_TRUTHS if found.type == "boolean" else self._choices[found.name])


def _numeric(thing: Thing) -> bool:
    return thing.type in ("real", "integer") if isinstance(thing, Input) else isinstance(thing, float)


def _arithmetic(left: Input, relation: str, right: Thing, at: Token) -> Truth:
    ours = cast(logic.Relation, "!=" if relation == "<>" else relation)
    if isinstance(right, float):
        return logic.Compare(((left.name, 1.0),), ours, right)
    if right is left:
        return _RELATIONS[relation](0, 0)
    if isinstance(right, Input) and _numeric(right):
        return logic.Compare(((left.name, 1.0), (right.name, -1.0)), ours, 0.0)
    if at.kind == "variable":
        return relation == "<>"
    raise not_a_number(at, f"`{left.name}` is a number, and `{at.text}` is not")


def not_a_number(at: Token, message: str) -> Fault:
    mantissa, exponent, rest = at.text.lower().partition("e")
    if exponent and mantissa.lstrip("+-").isdigit() and rest.lstrip("+-").isdigit():
        return Fault("E602", message, at, f"Soar reads a number only with a point: `{mantissa}.0e{rest}`")
    return Fault("E602", message, at, "write a number")


def negation(truth: Truth) -> Truth:
    if isinstance(truth, bool):
        return not truth
    return truth.part if isinstance(truth, logic.Not) else logic.Not(truth)


def every(truths: list[Truth]) -> Truth:
    return _junction(truths, logic.And, False)


def either(truths: list[Truth]) -> Truth:
    return _junction(truths, logic.Or, True)


def _junction(truths: list[Truth], kind: type[logic.And | logic.Or], decisive: bool) -> Truth:
    parts: list[logic.Condition] = []
    for truth in truths:
        if truth is decisive:
            return decisive
        if not isinstance(truth, bool):
            parts += truth.parts if isinstance(truth, kind) else (truth,)
    return not decisive if not parts else parts[0] if len(parts) == 1 else kind(tuple(parts))


def condition(truth: Truth) -> logic.Condition:
    return logic.Constant(truth) if isinstance(truth, bool) else truth
