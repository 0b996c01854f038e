"""What `?(Name)` stands for at some place, and how we came to be there."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ratle_ir import Parameter, fold
from ratlec.limits import MAX_NAME, MAX_NUMBER
from ratlec.report import Fault, Related
from ratlec.syntax.tokens import NUMBER, SPLICE
from ratlec.syntax.tree import Element, Node, Range, Token


@dataclass(frozen=True, slots=True)
class Scope:
    """`bindings` go by folded name. `related` are the FOREACHs and phrases around, innermost first.

    `parameters` are the program's. In a descriptor, `subject` is the element before IS, if that is no name.
    """

    bindings: dict[str, str] = field(default_factory=dict)
    related: Related = ()
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    in_descriptor: bool = False
    subject: "tuple[Element, Scope] | None" = None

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

    def one_line(self, text: str) -> str:
        """The source text of an expression, filled in and without its comments."""
        return " ".join(self.fill(re.sub("#.*", "", text)).split())

    def means_subject(self, token: Token) -> bool:
        return (splice := SPLICE.fullmatch(token.text)) is not None and fold(splice[1]) == "object"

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
            named = self.parameters.get(fold(name := text.lstrip("+-")))
            if named is None or named.tunable:
                hint = (
                    "this is never tuned: make it a CONST" if named else "write one such as `0.5`, or a CONST"
                )
                raise self.fault("E207", f"expected a number, not `{text}`", token, hint)
            value = named.value * (-1) ** text.removesuffix(name).count("-")
        if not abs(value) <= MAX_NUMBER:
            raise self.fault("E207", "this number is too large", token, f"the limit is {MAX_NUMBER:g}")
        return value

    def ordered(self, low: float, high: float, bounds: Range) -> tuple[float, float]:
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
