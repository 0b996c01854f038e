"""Says a rule of advice in Soar's words: an RL rule for each action of each branch."""

import re
from collections.abc import Iterable, Iterator

from ratle_ir import ADVICE_WEIGHT, Delta, RatleError, Rule, logic
from ratle_ir.delta import Scalar
from ratlec.linear import linear_form
from ratlec.soar.words import operator_of, soar_name

_BARE = re.compile(r"(?![a-z][0-9]+$)[a-z][a-z0-9*_-]*", re.IGNORECASE)
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
#: What must hold, an action, and its weight at STRENGTH 1; or None, if the action is forbidden.
_Clause = tuple[tuple[logic.Condition, ...], str, float | None]


class _Unsayable(Exception):
    """Its argument names what Soar's RL rules have no words for."""


def productions_for(rule: Rule, fallback: str, delta: Delta) -> list[str]:
    """`fallback` is the name for a rule that has none."""
    name = fallback if rule.id.startswith("#") else rule.id
    operators = {action.name: operator_of(action) for action in delta.actions}
    texts = []
    try:
        clauses = list(_clauses(rule.body, ()))
        for number, (conditions, action, weight) in enumerate(clauses, 1):
            attributes = " ".join(f"^{_symbol(key)} {_symbol(value)}" for key, value in operators[action])
            title = _symbol(f"{name}*{number}" if len(clauses) > 1 else name)
            tests = " ".join(
                [f"(state <s> ^operator <o> +) (<o> {attributes})", *map(_condition, conditions)]
            )
            preference = "-" if weight is None else f"= {weight * rule.strength:.17e}"
            texts.append(f"sp {{{title} {tests} --> (<s> ^operator <o> {preference})}}")
    except _Unsayable as what:
        raise RatleError(
            f"rule `{rule.id}` has {what}, which Soar's RL rules can't express: write a .rtl file"
        ) from None
    return texts


def _clauses(
    parts: Iterable[logic.Statement | logic.Conclusion], given: tuple[logic.Condition, ...]
) -> Iterator[_Clause]:
    for part in parts:
        match part:
            case logic.If():
                reached = given
                for branch in part.branches:
                    yield from _clauses(branch.conclusions, (*reached, branch.condition))
                    reached += (logic.Not(branch.condition),)
                yield from _clauses(part.otherwise, reached)
            case logic.Do() | logic.DoNot() | logic.Never():
                weight = {"do": ADVICE_WEIGHT, "do_not": -ADVICE_WEIGHT}.get(part.kind)
                yield from ((given, action, weight) for action in _named(part.actions))
            case logic.Prefer():
                yield from ((given, action, ADVICE_WEIGHT / 2) for action in _named(part.better))
                yield from ((given, action, -ADVICE_WEIGHT / 2) for action in _named(part.worse))
            case logic.Set() | logic.Limit():
                raise _Unsayable("a numeric action")
            case _:
                raise _Unsayable("a term" if part.kind in ("infer", "remember") else "a plan or a loop")


def _named(targets: Iterable[logic.Target]) -> Iterator[str]:
    for target in targets:
        if not isinstance(target, str):
            raise _Unsayable("a computed index")
        yield target


def _condition(condition: logic.Condition) -> str:
    match condition:
        case logic.Constant():
            return _condition(logic.And(()) if condition.value else logic.Or(()))
        case logic.And():
            return " ".join(map(_condition, condition.parts)) or "(<s> ^superstate nil)"
        case logic.Or():
            return _condition(logic.Not(logic.And(tuple(map(logic.Not, condition.parts)))))
        case logic.Not(logic.Not(part)) | logic.Phrase(_, part):
            return _condition(part)
        case logic.Not(part):
            return f"-{{{_condition(part)}}}"
        case logic.Flag(name):
            return _input(name, "true")
        case logic.Is(name, value):
            return _input(name, _symbol(soar_name(value)))
        case logic.Test():
            if linear := linear_form(condition):
                return _condition(linear)
            raise _Unsayable("an array, a named number or arithmetic")
        case logic.Compare():
            return _comparison(condition)
    raise _Unsayable("a term")


def _comparison(compare: logic.Compare) -> str:
    if len(compare.coefficients) != 1 or not compare.coefficients[0][1]:
        raise _Unsayable("a sum of inputs")
    (name, factor), centre = compare.coefficients[0], compare.around
    if compare.relation == "!=":
        return f"-{{{_comparison(logic.Compare(compare.coefficients, '=', compare.value, None, centre))}}}"

    def test(relation: str, value: float) -> str:
        bound = value / factor + 0.0
        return f"{_MIRRORED[relation] if factor < 0 else relation} {_symbol(bound)}"

    # Equality is said as a range, since Soar's 1 and 1.0 are ordered alike but are not equal.
    sides = [(compare.relation, compare.value)]
    if compare.relation in ("=", "in"):
        sides = [(">=", compare.value), ("<=", compare.value if compare.upper is None else compare.upper)]
    if centre is None:
        return _input(name, f"{{{' '.join(test(*side) for side in sides)}}}")
    parts = []
    for relation, radius in sides:
        near = relation if relation[0] == "<" else {">": "<=", ">=": "<"}[relation]
        inside = _input(name, f"{{{test(_MIRRORED[near], centre - radius)} {test(near, centre + radius)}}}")
        parts.append(inside if near == relation else f"-{{{inside}}}")
    return " ".join(parts)


def _input(name: str, test: str) -> str:
    return f"(<s> ^io.input-link.{_symbol(soar_name(name))} {test})"


def _symbol(value: Scalar) -> str:
    if isinstance(value, float):
        return f"{value:.17e}" if "e" in repr(value) else repr(value)
    if isinstance(value, int) or _BARE.fullmatch(value):
        return str(value).lower() if isinstance(value, int) else value
    return "|" + re.sub(r"[|\\]", r"\\\g<0>", value) + "|"
