"""The declared names of a program."""

from dataclasses import dataclass, field

from ratle_ir import Action, Control, Input, Parameter, fold
from ratle_ir.delta import Scalar
from ratle_ir.logic import Relation
from ratle_ir.verify_expressions import ExpressionChecker
from ratlec.analysis import Analysis
from ratlec.resolve.scope import Scope
from ratlec.syntax.tree import Node

Ranges = list[tuple[float, float]]
#: The stretch of each dimension, by folded name, that an input of a group covers.
Box = dict[str, Ranges]


@dataclass(frozen=True, slots=True)
class Array:
    """Inputs or actions under one name. With `fields`, each field is the input `name.field`."""

    name: str
    shape: tuple[int, ...]
    fields: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    members: list[tuple[str, Box]]


@dataclass(frozen=True, slots=True)
class Property:
    name: str
    dimension: str
    ranges: Ranges


@dataclass(frozen=True, slots=True)
class Quantifier:
    name: str
    summed: bool
    relation: Relation
    bounds: tuple[float, ...]
    within: float | None


@dataclass(frozen=True, slots=True)
class Descriptor:
    """`pattern` is its name, with the splices that a phrase fills in."""

    pattern: str
    meaning: Node
    scope: Scope


@dataclass
class Vocabulary:
    """Every table goes by folded name. `unranged` are the inputs whose range is a guess."""

    environment: str | None = None
    inputs: dict[str, Input] = field(default_factory=dict)
    actions: dict[str, Action] = field(default_factory=dict)
    groups: dict[str, Group] = field(default_factory=dict)
    properties: dict[str, Property] = field(default_factory=dict)
    quantifiers: dict[str, Quantifier] = field(default_factory=dict)
    descriptors: list[Descriptor] = field(default_factory=list)
    attributes: list[tuple[str, Scalar]] = field(default_factory=list)
    terms: dict[str, str] = field(default_factory=dict)
    unranged: set[str] = field(default_factory=set)
    arrays: dict[str, Array] = field(default_factory=dict)
    parameters: dict[str, Parameter] = field(default_factory=dict)
    controls: dict[str, Control] = field(default_factory=dict)
    action_arrays: dict[str, Array] = field(default_factory=dict)
    analysis: Analysis = field(default_factory=Analysis)
    checker: ExpressionChecker = field(default_factory=ExpressionChecker)

    def add(self, item: Input | Parameter) -> None:
        if isinstance(item, Input):
            self.inputs[fold(item.name)] = item
        else:
            self.parameters[fold(item.name)] = item
        self.analysis.add(item)
        self.checker.declare(item)

    def declares(self, key: str) -> bool:
        """Whether an input, an array or a parameter has this folded name, which no term may then take."""
        return key in self.inputs or key in self.arrays or key in self.parameters

    def input_names(self) -> list[str]:
        return list(dict.fromkeys(found.name.partition(".")[0] for found in self.inputs.values()))

    def action_names(self) -> list[str]:
        names = [*(x.name for x in self.actions.values()), *(x.name for x in self.controls.values())]
        return list(dict.fromkeys(name.partition("[")[0] for name in names))

    def names(self) -> list[str]:
        """What a condition may read."""
        return [
            *self.input_names(),
            *(found.name for found in self.parameters.values()),
            *self.terms.values(),
        ]
