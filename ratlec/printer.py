"""Prints a rule's structure as advice."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ratle_ir import RatleError, logic
from ratle_ir.logic import And, Compare, Condition, Not, Or, Phrase, Test
from ratlec.expression_printer import as_test, as_value, number
from ratlec.linear import is_comparison

#: A statement that is no wider than this goes on one line.
_WIDTH = 100
#: Where an action may stand, these words are keywords unless they are in parentheses.
_RESERVED = frozenset(
    ("IF", "ELSEIF", "ELSE", "END", "DO_NOT", "PREFER", "MULTIACTION", "NEVER", "INFER", "REMEMBER")
)


def band(within: float | None) -> str:
    return "" if within is None else f" WITHIN {number(within)}"


def total(coefficients: Iterable[tuple[str, float]]) -> str:
    text = ""
    for name, weight in coefficients:
        sign = (" - " if weight < 0 else " + ") if text else "-" * (weight < 0)
        text += sign + name if abs(weight) == 1 else f"{sign}{number(abs(weight))} * {name}"
    return text or "0"


def comparison(compare: Compare) -> str:
    left, around = total(compare.coefficients), compare.around
    if around is not None:
        left = f"ABS({left} {'-' if around > 0 else '+'} {number(abs(around))})" if around else f"ABS({left})"
    if compare.upper is not None:
        return f"{left} IN [{number(compare.value)}, {number(compare.upper)}]{band(compare.within)}"
    return f"{left} {compare.relation} {number(compare.value)}{band(compare.within)}"


def quality(condition: Condition) -> str:
    """What follows IS, where Holds stands for a property."""
    text = Printer().condition(condition)
    return f"({text})" if isinstance(condition, And | Or) else text


class Printer:
    """`in_words` says whether a phrase is printed as the teacher wrote it, or as what it means.

    `band_of` gives the band of a fuzzy comparison, which reads back as an exact one unless that is printed.
    """

    def __init__(
        self,
        in_words: Callable[[Phrase], bool] = lambda _: True,
        band_of: Callable[[Compare], float | None] = lambda compare: compare.within,
    ) -> None:
        self._in_words, self._band_of = in_words, band_of

    def rule(self, name: str, strength: float, body: Iterable[logic.Statement]) -> str:
        head = f"RULE {name}{'' if strength == 1 else f' STRENGTH {number(strength)}'}:" if name else ""
        texts = []
        for statement in body:
            lines = self._if(statement) if isinstance(statement, logic.If) else self._loop(statement)
            joined = " ".join([head, *map(str.lstrip, lines)]).lstrip()
            spread = [head, *_indented(lines)] if head else lines
            texts.append(joined if len(joined) <= _WIDTH else "\n".join(spread))
        return "\n".join(texts)

    def condition(self, condition: Condition, inside: bool = False) -> str:
        """`inside` says that an AND or OR needs parentheses."""
        match condition:
            case Test():
                return as_test(condition.expression) + band(condition.within)
            case Compare():
                width = condition.within or self._band_of(condition)
                return comparison(replace(condition, within=width and float(f"{width:.15g}")))
            case And() | Or():
                if not condition.parts:
                    return "TRUE" if isinstance(condition, And) else "FALSE"
                joint = " AND " if isinstance(condition, And) else " OR "
                text = joint.join([self.condition(part, True) for part in condition.parts])
                return f"({text})" if inside else text
            case Not(logic.Is(name, value)):
                return f"{name} IS NOT {value}"
            case Not(part):
                text = self.condition(part, True)
                return f"NOT ({text})" if isinstance(part, Compare) or _compares(part) else f"NOT {text}"
            case Phrase():
                return (
                    condition.text if self._in_words(condition) else self.condition(condition.meaning, inside)
                )
            case logic.Is():
                return f"{condition.input} IS {condition.value}"
            case logic.Flag(name) | logic.Holds(name):
                return name
            case _:
                return "TRUE" if condition.value else "FALSE"

    def _loop(self, loop: logic.Repeat | logic.While) -> list[str]:
        then = [f"THEN {action(loop.then)}"] if loop.then else []
        if isinstance(loop, logic.While):
            return [f"WHILE {self.condition(loop.condition)} DO", f"  {action(loop.action)}", *then, "END"]
        when = [f"WHEN {self.condition(loop.when)}"] if loop.when else []
        return [*when, f"REPEAT {action(loop.action)}", f"UNTIL {self.condition(loop.until)}", *then, "END"]

    def _if(self, statement: logic.If) -> list[str]:
        lines: list[str] = []
        for branch in statement.branches:
            lines.append(f"{'ELSEIF' if lines else 'IF'} {self.condition(branch.condition)} THEN")
            lines += self._conclusions(branch.conclusions)
        if statement.otherwise:
            lines += ["ELSE", *self._conclusions(statement.otherwise)]
        return [*lines, "END"]

    def _conclusions(self, conclusions: Iterable[logic.Conclusion]) -> list[str]:
        lines: list[str] = []
        for conclusion in conclusions:
            lines += self._if(conclusion) if isinstance(conclusion, logic.If) else [action(conclusion)]
        return _indented(lines)


def action(conclusion: logic.Conclusion) -> str:
    """Any conclusion but an IF."""
    match conclusion:
        case logic.Do():
            return _choice(conclusion.actions)
        case logic.DoNot() | logic.Never():
            return f"{conclusion.kind.upper()} {_choice(conclusion.actions)}"
        case logic.Prefer():
            return f"PREFER {_choice(conclusion.better)} TO {_choice(conclusion.worse)}"
        case logic.Set():
            return f"SET {target(conclusion.control)} = {as_value(conclusion.value)}"
        case logic.Limit():
            return f"NEVER {target(conclusion.control)} {conclusion.relation} {as_value(conclusion.value)}"
        case logic.Plan():
            return f"MULTIACTION {' '.join(map(action, conclusion.steps))} END"
        case logic.Infer() | logic.Remember():
            return f"{conclusion.kind.upper()} {conclusion.term}"
    raise RatleError("the advice language has no words for a Soar rule's value or reward: write a .soar file")


def target(named: logic.Target) -> str:
    return named if isinstance(named, str) else f"{named.array}[{', '.join(map(as_value, named.indices))}]"


def _choice(actions: tuple[logic.Target, ...]) -> str:
    names = list(map(target, actions))
    plain = len(names) == 1 and names[0].partition("[")[0].upper() not in _RESERVED
    return names[0] if plain else f"({' OR '.join(names)})"


def _compares(condition: Condition) -> bool:
    return isinstance(condition, Test) and is_comparison(condition.expression)


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
