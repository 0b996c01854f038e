"""What `?(Name)` stands for at some place, and how we came to be there."""

import re
from dataclasses import dataclass, field

from ratle_ir import fold
from ratlec.limits import MAX_NAME, MAX_NUMBER
from ratlec.report import Fault, Related
from ratlec.syntax.tokens import NUMBER, SPLICE
from ratlec.syntax.tree import Node, Range, Token


@dataclass(frozen=True, slots=True)
class Scope:
    """`bindings` go by folded name. `related` are the FOREACHs and phrases around, innermost first."""

    bindings: dict[str, str] = field(default_factory=dict)
    related: Related = ()

    def fault(self, code: str, message: str, at: Node, hint: str = "") -> Fault:
        return Fault(code, message, at, hint, self.related)

    def word(self, token: Token) -> str:
        """The token's text with its splices filled in."""
        if "?" not in token.text:
            return token.text

        def bound(splice: re.Match[str]) -> str:
            if fold(splice[1]) in self.bindings:
                return self.bindings[fold(splice[1])]
            known = ", ".join(f"`?({name})`" for name in self.bindings)
            hint = f"here there is {known}" if known else "only FOREACH and DESCRIPTOR give splices a value"
            raise self.fault("E205", f"`{splice[0]}` has no value here", token, hint)

        text = SPLICE.sub(bound, token.text)
        if len(text) > MAX_NAME:
            raise self.fault("E504", f"this name grows past {MAX_NAME} characters", token, "shorten it")
        return text

    def fill(self, text: str) -> str:
        """Source text with those of its splices filled in that have a value."""
        return SPLICE.sub(lambda splice: self.bindings.get(fold(splice[1]), splice[0]), text)

    def new_name(self, token: Token) -> str:
        name = self.word(token)
        if not name.isidentifier():
            hint = "a name has letters, digits and underscores, and starts with no digit"
            raise self.fault("E206", f"`{name}` is not a name", token, hint)
        return name

    def number(self, token: Token) -> float:
        text = self.word(token)
        value = as_number(text)
        if value is None:
            raise self.fault("E207", f"expected a number, not `{text}`", token, "write one such as `0.5`")
        if not abs(value) <= MAX_NUMBER:
            raise self.fault("E207", "this number is too large", token, f"the limit is {MAX_NUMBER:g}")
        return value

    def range(self, bounds: Range) -> tuple[float, float]:
        low, high = self.number(bounds[0]), self.number(bounds[1])
        if low > high:
            at = Node(bounds[0].start, bounds[1].end)
            raise self.fault("E208", "this range runs backwards", at, f"write [{high:g}, {low:g}]")
        return low, high

    def width(self, token: Token) -> float:
        width = self.number(token)
        if width <= 0:
            raise self.fault("E207", "a band's width must be above 0", token, "try `WITHIN 0.01`")
        return width


def as_number(text: str) -> float | None:
    """The number that the text spells. A splice may bring a second sign."""
    digits = text.lstrip("+-")
    if not NUMBER.fullmatch(digits):
        return None
    negative = text.count("-", 0, len(text) - len(digits)) % 2
    return 0.0 - float(digits) if negative else float(digits)
