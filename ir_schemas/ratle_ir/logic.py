"""A rule's structure: what the teacher said, with names resolved and fuzzy phrases worked out.

Front ends produce it, lowering turns it into units and links, refinement finds its parts in the
source, and decompiling prints it. Names are spelled as declared.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Literal

from pydantic import Field

from ratle_ir.expressions import Expression

Comparator = Literal["<", "<=", ">", ">=", "=", "!="]
Relation = Literal["<", "<=", ">", ">=", "=", "!=", "in"]


@dataclass(frozen=True, slots=True)
class Constant:
    """TRUE or FALSE."""

    value: bool
    kind: Literal["constant"] = "constant"


@dataclass(frozen=True, slots=True)
class Flag:
    """A Boolean input."""

    input: str
    kind: Literal["flag"] = "flag"


@dataclass(frozen=True, slots=True)
class Is:
    """A ONE_OF input holds the named value."""

    input: str
    value: str
    kind: Literal["is"] = "is"


@dataclass(frozen=True, slots=True)
class Holds:
    """A term, of this advice or of earlier advice."""

    term: str
    kind: Literal["holds"] = "holds"


@dataclass(frozen=True, slots=True)
class Compare:
    """`total relation value`, where total is Σ coefficient * input. It is fuzzy, but for whole numbers.

    With `around`, the left side is ABS(total - around). For "in", the interval is [value, upper].
    `within` is the fuzzy band's width, where the teacher set it.
    """

    coefficients: tuple[tuple[str, float], ...]
    relation: Relation
    value: float
    upper: float | None = None
    around: float | None = None
    within: float | None = None
    kind: Literal["compare"] = "compare"


@dataclass(frozen=True, slots=True)
class Test:
    """An expression that is true or false, as written. It is exact, unless it has a band `within`."""

    expression: Expression
    within: float | None = None
    kind: Literal["test"] = "test"


@dataclass(frozen=True, slots=True)
class Phrase:
    """The teacher's words for a descriptor or quantifier, and what they came to."""

    text: str
    meaning: "Condition"
    kind: Literal["phrase"] = "phrase"


@dataclass(frozen=True, slots=True)
class Not:
    part: "Condition"
    kind: Literal["not"] = "not"


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple["Condition", ...]
    kind: Literal["and"] = "and"


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple["Condition", ...]
    kind: Literal["or"] = "or"


Condition = Annotated[
    Constant | Flag | Is | Holds | Compare | Test | Phrase | Not | And | Or, Field(discriminator="kind")
]


def element_name(array: str, indices: Iterable[int]) -> str:
    """The name of one action, or control, of an array."""
    return f"{array}[{', '.join(map(str, indices))}]"


@dataclass(frozen=True, slots=True)
class Pick:
    """The action of an array that computed indices pick. Where they are out of range, it is none."""

    array: str
    shape: tuple[int, ...]
    indices: tuple[Expression, ...]
    kind: Literal["pick"] = "pick"

    def names(self) -> list[str]:
        """The actions that it may be, in C order."""
        return [element_name(self.array, indices) for indices in product(*map(range, self.shape))]


#: An action or a control.
Target = str | Pick


@dataclass(frozen=True, slots=True)
class Do:
    """One action, or alternatives."""

    actions: tuple[Target, ...]
    kind: Literal["do"] = "do"


@dataclass(frozen=True, slots=True)
class DoNot:
    actions: tuple[Target, ...]
    kind: Literal["do_not"] = "do_not"


@dataclass(frozen=True, slots=True)
class Prefer:
    better: tuple[Target, ...]
    worse: tuple[Target, ...]
    kind: Literal["prefer"] = "prefer"


@dataclass(frozen=True, slots=True)
class Set:
    """SET control = value."""

    control: Target
    value: Expression
    kind: Literal["set"] = "set"


Step = Annotated[Do | DoNot | Prefer | Set, Field(discriminator="kind")]


@dataclass(frozen=True, slots=True)
class Plan:
    """MULTIACTION."""

    steps: tuple[Step, ...]
    kind: Literal["plan"] = "plan"


Act = Annotated[Do | DoNot | Prefer | Set | Plan, Field(discriminator="kind")]


@dataclass(frozen=True, slots=True)
class Never:
    actions: tuple[Target, ...]
    kind: Literal["never"] = "never"


@dataclass(frozen=True, slots=True)
class Limit:
    """NEVER control relation value."""

    control: Target
    relation: Comparator
    value: Expression
    kind: Literal["limit"] = "limit"


@dataclass(frozen=True, slots=True)
class Infer:
    term: str
    kind: Literal["infer"] = "infer"


@dataclass(frozen=True, slots=True)
class Remember:
    term: str
    kind: Literal["remember"] = "remember"


@dataclass(frozen=True, slots=True)
class Value:
    """A Soar RL rule's numeric preference: a link of that weight to each action, even if it is 0."""

    actions: tuple[str, ...]
    value: float
    kind: Literal["value"] = "value"


@dataclass(frozen=True, slots=True)
class Reward:
    """A Soar reward rule's value: a link of that weight to `reward`."""

    value: float
    kind: Literal["reward"] = "reward"


@dataclass(frozen=True, slots=True)
class Branch:
    condition: Condition
    conclusions: tuple["Conclusion", ...]


@dataclass(frozen=True, slots=True)
class If:
    """IF and its ELSEIFs, in order, then ELSE."""

    branches: tuple[Branch, ...]
    otherwise: tuple["Conclusion", ...] = ()
    kind: Literal["if"] = "if"


@dataclass(frozen=True, slots=True)
class Repeat:
    when: Condition | None
    action: Act
    until: Condition
    then: Act | None = None
    kind: Literal["repeat"] = "repeat"


@dataclass(frozen=True, slots=True)
class While:
    condition: Condition
    action: Act
    then: Act | None = None
    kind: Literal["while"] = "while"


Conclusion = Annotated[
    Do | DoNot | Prefer | Set | Plan | Never | Limit | Infer | Remember | Value | Reward | If,
    Field(discriminator="kind"),
]
Statement = Annotated[If | Repeat | While, Field(discriminator="kind")]
