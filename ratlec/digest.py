"""Hashes of what rules mean. Letter case, layout, wording and the order of ANDed parts don't count."""

from hashlib import blake2b

from ratle_ir import fold, logic
from ratle_ir.expressions import Expression
from ratlec.expression_printer import as_test
from ratlec.linear import linear_form, upright
from ratlec.printer import target


def hashed(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def digest(body: tuple[logic.Statement, ...], strength: float, exact: bool) -> str:
    return hashed(fold(f"{strength + 0.0} {exact} {_conclusions(body)}"))


def canonical(condition: logic.Condition) -> str:
    """Text that is the same for conditions that say the same, but for rounding and default bands."""
    if isinstance(condition, logic.Test):
        linear = linear_form(condition)
        return (
            canonical(linear)
            if linear
            else f"({canonical_expression(condition.expression)}~{condition.within})"
        )
    if isinstance(condition, logic.Compare):
        total = sorted([f"{fold(name)}*{weight + 0.0}" for name, weight in condition.coefficients])
        numbers = (condition.value, condition.upper, condition.around, condition.within)
        return (
            f"({','.join(total)}{condition.relation}{[n if n is None else float(n) + 0.0 for n in numbers]})"
        )
    if isinstance(condition, logic.And | logic.Or):
        return f"{condition.kind}({','.join(sorted([canonical(part) for part in condition.parts]))})"
    if isinstance(condition, logic.Not):
        return f"not({canonical(condition.part)})"
    if isinstance(condition, logic.Phrase):
        return canonical(condition.meaning)
    if isinstance(condition, logic.Is):
        return fold(f"is({condition.input},{condition.value})")
    if isinstance(condition, logic.Constant):
        return str(condition.value)
    return fold(
        f"flag({condition.input})" if isinstance(condition, logic.Flag) else f"term({condition.term})"
    )


def canonical_expression(expression: Expression) -> str:
    return fold(as_test(upright(expression)))


def _conclusions(parts: tuple[logic.Conclusion | logic.Statement | None, ...]) -> str:
    return ";".join([f"{part.kind}({_content(part)})" if part else "" for part in parts])


def _content(part: logic.Conclusion | logic.Statement) -> str:
    match part:
        case logic.If():
            branches = [f"{canonical(b.condition)}:{_conclusions(b.conclusions)}" for b in part.branches]
            return f"{'|'.join(branches)}|{_conclusions(part.otherwise)}"
        case logic.Do() | logic.DoNot() | logic.Never():
            return _names(part.actions)
        case logic.Prefer():
            return f"{_names(part.better)}>{_names(part.worse)}"
        case logic.Set():
            return f"{target(part.control)}={canonical_expression(part.value)}"
        case logic.Limit():
            return f"{target(part.control)}{part.relation}{canonical_expression(part.value)}"
        case logic.Plan():
            return _conclusions(part.steps)
        case logic.Infer() | logic.Remember():
            return part.term
        case logic.Value():
            return f"{_names(part.actions)}={part.value + 0.0}"
        case logic.Reward():
            return str(part.value + 0.0)
        case logic.While():
            return f"{canonical(part.condition)}:{_conclusions((part.action, part.then))}"
        case _:
            when = canonical(part.when) if part.when else ""
            return f"{when}:{canonical(part.until)}:{_conclusions((part.action, part.then))}"


def _names(actions: tuple[logic.Target, ...]) -> str:
    return ",".join(sorted([fold(target(action)) for action in actions]))
