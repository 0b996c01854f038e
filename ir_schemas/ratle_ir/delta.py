"""The delta: units and links to add to an agent's network, and where they came from."""

import math
import unicodedata
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, StrictBool, StrictFloat, StrictInt, model_validator

from ratle_ir.expressions import Expression
from ratle_ir.logic import Comparator, Statement
from ratle_ir.migrations import migrated

IR_VERSION = 2

Scalar = bool | int | float | str
UnitKind = Literal["fuzzy", "and", "or", "not", "state", "sharpen", "constant"]

#: The weight of a link that advises an action or sets a control, at STRENGTH 1. PREFER's are half of it.
ADVICE_WEIGHT = 2.0


def fold(name: str) -> str:
    """The form in which names are compared: letter case and Unicode composition don't count."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFKC", name).casefold()


@dataclass(frozen=True, slots=True, kw_only=True)
class Input:
    """A slot of the flattened observation (`index`), or a function of earlier inputs (`formula`).

    With a `part`, such as `image` or `a.0`, slots count from the start of that part of a Dict or Tuple.
    An array has a `shape`, and its elements are `stride` slots apart, in C order. Each field of an array
    is an input of its own, named `Array.Field`. A formula that is `double` is computed in float64.
    """

    name: str
    index: StrictInt | None = None
    low: StrictFloat = -1.0
    high: StrictFloat = 1.0
    type: Literal["real", "integer", "boolean", "one_of"] = "real"
    values: tuple[str, ...] = ()
    formula: Expression | None = None
    double: StrictBool = False
    part: str | None = None
    shape: tuple[StrictInt, ...] = ()
    stride: StrictInt = 1

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True, slots=True, kw_only=True)
class Parameter:
    """A named number. A PARAM is `tunable`, within the range that it has; a CONST is not.

    Where learning has `tuned` it, frozen units and NEVER still read its `value`.
    """

    name: str
    value: StrictFloat
    tunable: StrictBool = False
    low: StrictFloat | None = None
    high: StrictFloat | None = None
    tuned: StrictFloat | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Control:
    """A numeric action: a Discrete space, or the next part of a MultiDiscrete, or element of a Box.

    Each element of an array is one, named `Joint[0]` and so on.
    """

    name: str
    low: StrictFloat
    high: StrictFloat
    integer: StrictBool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Action:
    """An action, in the action space's order; or a named `point` of that space.

    `operator` holds the attributes of the Soar operator that stands for it.
    """

    name: str
    point: tuple[float, ...] | None = None
    operator: tuple[tuple[str, Scalar], ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Unit:
    """Its value is activation(bias + Σ weight * source + slope * the margin of its `test`, if it has one).

    A margin is above 0 exactly where the test holds: see `arithmetic.Scope.margin`. `span` is the width
    of its usual range. A `step` that is not `frozen` learns as a sigmoid of the same total would, but its
    slope never changes. `label` is in the teacher's words.
    """

    id: str
    kind: UnitKind
    activation: Literal["sigmoid", "step"]
    bias: StrictFloat
    frozen: StrictBool = False
    label: str = ""
    rules: tuple[str, ...] = ()
    test: Expression | None = None
    slope: StrictFloat = 1.0
    span: StrictFloat = 1.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Link:
    """A link whose `added` is true is one of the linker's near-zero links, not the teacher's.

    Where its source fires, a link to `set:CONTROL` advises its `value`, and one to `limit:CONTROL`
    forbids whatever stands in its `relation` to that value.
    """

    source: str
    target: str
    weight: StrictFloat
    rules: tuple[str, ...] = ()
    added: StrictBool = False
    value: Expression | None = None
    relation: Comparator | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Term:
    """A term that this delta defines or extends, and the unit that holds this delta's definitions.

    Only readers of the term link from that unit, so the linker can point them all at a wider one.
    """

    name: str
    unit: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Place:
    """Where a statement stands. Lines and columns count from 1, and `file` is never absolute."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Rule:
    """What is linked, replaced and forgotten as one.

    `id` is its name, or else `#` and a hash of its resolved content; `digest` covers its bands too. Keeping
    only the units and links that list some rules gives the right network for those rules. An
    `exact` rule has frozen step units. `notes` say what refinement changed, and `updates` is how
    often the `rules` learner moved its value. The runtime sets `origins`, to hashes of the paths that it
    read the rule from.
    """

    id: str
    digest: str
    text: str = ""
    places: tuple[Place, ...] = ()
    strength: StrictFloat = 1.0
    exact: StrictBool = False
    body: tuple[Statement, ...] = ()
    notes: tuple[str, ...] = ()
    updates: int | None = None
    origins: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Expectation:
    """EXPECT: at an episode's first step the advice chooses `action`, or with `never` forbids it.

    `given` holds each input's name, the position of an array's element in C order or else 0, and its
    value. For a control, it is about the values that stand in `relation` to `value`.
    """

    given: tuple[tuple[str, StrictInt, StrictFloat], ...]
    action: str
    never: StrictBool = False
    relation: Comparator = "="
    value: StrictFloat | None = None
    text: str = ""
    place: Place | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    """A file that the advice came from, exactly as it was. `name` is the one that a Place gives it.

    It is `used` if another file brought it in. Shipped vocabularies are not listed.
    """

    name: str
    text: str
    used: StrictBool = False


class Delta(BaseModel):
    """Compiled advice. It has named `actions` or numeric `controls`, and not both.

    `declarations` are the vocabulary's, as source text. `attributes` are what is always true of a
    Soar state, and `productions` the Soar source that has no rule of its own here, kept for export.
    `learner` and `settings` are what the source file asked for, and `notes` head a decompiled program.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    ir_version: int
    environment: str | None = None
    inputs: tuple[Input, ...] = ()
    actions: tuple[Action, ...] = ()
    controls: tuple[Control, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    units: tuple[Unit, ...] = ()
    links: tuple[Link, ...] = ()
    terms: tuple[Term, ...] = ()
    rules: tuple[Rule, ...] = ()
    forgets: tuple[str, ...] = ()
    expectations: tuple[Expectation, ...] = ()
    declarations: tuple[str, ...] = ()
    attributes: tuple[tuple[str, Scalar], ...] = ()
    productions: tuple[str, ...] = ()
    learner: str | None = None
    settings: dict[str, Scalar] = {}
    notes: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()

    @property
    def is_continuous(self) -> bool:
        """Whether its actions are real controls."""
        return any(not control.integer for control in self.controls)

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, data: Any) -> Any:
        return migrated(data) if isinstance(data, dict) else data
