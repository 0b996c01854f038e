"""The delta: units and links to add to an agent's network, and where they came from."""

import unicodedata
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict, StrictBool, StrictFloat, StrictInt

from ratle_ir.logic import Statement

IR_VERSION = 1

Scalar = bool | int | float | str
UnitKind = Literal["fuzzy", "and", "or", "not", "state", "sharpen", "constant"]

#: The operators of a derived input's formula, and how many values each pops.
OPERATORS = {"+": 2, "-": 2, "*": 2, "/": 2, "DIV": 2, "MOD": 2, "ATAN2": 2, "SQRT": 1, "ABS": 1, "NEG": 1}


def fold(name: str) -> str:
    """The form in which names are compared: letter case and Unicode composition don't count."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFKC", name).casefold()


@dataclass(frozen=True, slots=True, kw_only=True)
class Input:
    """A slot of the flattened observation (`index`), or a function of earlier inputs (`formula`).

    A formula is in postfix order: numbers, `input:NAME` and the keys of OPERATORS.
    """

    name: str
    index: StrictInt | None = None
    low: StrictFloat = -1.0
    high: StrictFloat = 1.0
    type: Literal["real", "integer", "boolean", "one_of"] = "real"
    values: tuple[str, ...] = ()
    formula: tuple[float | str, ...] = ()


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
    """Its value is activation(bias + Σ weight * source). `label` is in the teacher's words."""

    id: str
    kind: UnitKind
    activation: Literal["sigmoid", "step"]
    bias: StrictFloat
    frozen: StrictBool = False
    label: str = ""
    rules: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Link:
    """A link whose `added` is true is one of the linker's near-zero links, not the teacher's."""

    source: str
    target: str
    weight: StrictFloat
    rules: tuple[str, ...] = ()
    added: StrictBool = False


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
    often the `rules` learner moved its value.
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


class Delta(BaseModel):
    """Compiled advice.

    `declarations` are the vocabulary's, as source text. `attributes` are what is always true of a
    Soar state, and `productions` the Soar source that has no rule of its own here, kept for export.
    `learner` and `settings` are what the source file asked for, and `notes` head a decompiled program.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    ir_version: int
    environment: str | None = None
    inputs: tuple[Input, ...] = ()
    actions: tuple[Action, ...] = ()
    units: tuple[Unit, ...] = ()
    links: tuple[Link, ...] = ()
    terms: tuple[Term, ...] = ()
    rules: tuple[Rule, ...] = ()
    forgets: tuple[str, ...] = ()
    declarations: tuple[str, ...] = ()
    attributes: tuple[tuple[str, Scalar], ...] = ()
    productions: tuple[str, ...] = ()
    learner: str | None = None
    settings: dict[str, Scalar] = {}
    notes: tuple[str, ...] = ()
