"""The declared names of a program, and the pass that reads the declarations."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import cast

from ratle_ir import Action, Input, fold
from ratle_ir.delta import Scalar
from ratle_ir.logic import Relation
from ratlec.report import Fault, Report
from ratlec.resolve.formulas import Formula
from ratlec.resolve.scope import Scope, as_number
from ratlec.syntax import tree
from ratlec.syntax.tree import Node, Token

Ranges = list[tuple[float, float]]
#: The stretch of each dimension, by folded name, that an input of a group covers.
Box = dict[str, Ranges]

#: Where an input with no range is taken to lie.
USUAL_RANGE = (-1.0, 1.0)
_MAX_SLOT = 2**31 - 1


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


def declare(declarations: Iterable[tuple[tree.Declaration, Scope]], report: Report) -> Vocabulary:
    declarer = _Declarer()
    for node, scope in declarations:
        try:
            declarer.declare(node, scope)
        except Fault as fault:
            report.add_fault(fault)
            names = [name for name, _ in node.actions] if isinstance(node, tree.Actions) else [node.name]
            report.unsure |= {fold(scope.fill(name.text)) for name in names}
    return declarer.vocabulary


def check_readable(name: str, at: Token, scope: Scope) -> None:
    if name.upper() in ("NOT", "TRUE", "FALSE"):
        message = f"in a condition, `{name}` would be read as a keyword"
        raise scope.fault("E206", message, at, "choose another name")


class _Declarer:
    def __init__(self) -> None:
        self.vocabulary = Vocabulary()
        self._claims: dict[tuple[str, str], Node] = {}
        self._next_slot = 0

    def declare(self, node: tree.Declaration, scope: Scope) -> None:
        vocabulary = self.vocabulary
        if isinstance(node, tree.Input):
            self._input(node, scope)
        elif isinstance(node, tree.Actions):
            self._actions(node, scope)
        elif isinstance(node, tree.Attribute):
            name = scope.word(node.name).strip('"')
            vocabulary.attributes += [(name, _scalar(value, scope)) for value in node.values]
        elif isinstance(node, tree.Descriptor):
            vocabulary.descriptors.append(Descriptor(scope.fill(node.name.text), node.meaning, scope))
        elif isinstance(node, tree.Property):
            name, ranges = self._new("property", node.name, scope), list(map(scope.range, node.ranges))
            vocabulary.properties[fold(name)] = Property(name, scope.new_name(node.dimension), ranges)
        elif isinstance(node, tree.Quantifier):
            self._quantifier(node, scope)
        elif (environment := scope.word(node.name)[1:-1]) != vocabulary.environment:
            self._claim("environment", "", "the environment is declared twice", node.name, scope, "keep one")
            vocabulary.environment = environment

    def _claim(self, table: str, key: str, message: str, at: Node, scope: Scope, hint: str) -> None:
        if first := self._claims.get((table, key)):
            others = () if first is at else ((first, "the first is here"),)
            raise Fault("E204", message, at, hint, (*others, *scope.related))
        self._claims[table, key] = at

    def _new(self, table: str, token: Token, scope: Scope, owner: str = "") -> str:
        name = scope.new_name(token)
        message = f"the {table} `{name}` is declared twice"
        self._claim(table + owner, fold(name), message, token, scope, "rename or remove one")
        return name

    def _quantifier(self, node: tree.Quantifier, scope: Scope) -> None:
        name, first = self._new("quantifier", node.name, scope), node.bounds[0]
        check_readable(name, node.name, scope)
        bounds = scope.range((first, node.bounds[1])) if node.relation == "in" else (scope.number(first),)
        within = scope.width(node.width) if node.width else None
        relation = cast(Relation, node.relation)
        self.vocabulary.quantifiers[fold(name)] = Quantifier(name, node.summed, relation, bounds, within)

    def _actions(self, node: tree.Actions, scope: Scope) -> None:
        actions = self.vocabulary.actions
        operator = tuple((scope.word(key).strip('"'), _scalar(value, scope)) for key, value in node.operator)
        if operator and len(node.actions) > 1:
            raise scope.fault(
                "E210", "WITH describes one action", node, "declare each in an ACTION of its own"
            )
        for token, numbers in node.actions:
            name, point = self._new("action", token, scope), tuple(map(scope.number, numbers))
            first = next(iter(actions.values()), None)
            if first and len(first.point or ()) != len(point):
                hint = f"`{first.name}` has size {len(first.point or ())}, and this has size {len(point)}"
                raise scope.fault("E210", "actions must all be points of one size, or none", token, hint)
            actions[fold(name)] = Action(name=name, point=point or None, operator=operator)

    def _input(self, node: tree.Input, scope: Scope) -> None:
        name, clauses = self._new("input", node.name, scope), _clauses(node, scope)
        check_readable(name, node.name, scope)
        formula = Formula(self.vocabulary.inputs, scope, node.formula) if node.formula else None
        index = None if formula else self._slot(node, clauses.get("AT"), scope)
        listed = clauses["ONE_OF"].values if "ONE_OF" in clauses else []
        values = tuple(self._new("value", token, scope, f" of {name}") for token in listed)
        if values or "BOOLEAN" in clauses:
            bounds: tuple[float, float] | None = (0.0, len(values) - 1.0 if values else 1.0)
        elif "IN" in clauses:
            bounds = scope.range((clauses["IN"].values[0], clauses["IN"].values[1]))
        else:
            bounds = formula.range if formula else None
        if bounds is None or ("IN" not in clauses and formula and formula.reads & self.vocabulary.unranged):
            self.vocabulary.unranged.add(name)
        low, high = bounds or USUAL_RANGE
        self.vocabulary.inputs[fold(name)] = Input(
            name=name,
            index=index,
            low=low,
            high=high,
            type="one_of"
            if values
            else "boolean"
            if "BOOLEAN" in clauses
            else "integer"
            if "INTEGER" in clauses
            else "real",
            values=values,
            formula=formula.expression if formula else None,
        )
        if "OF" in clauses:
            self._join(name, clauses["OF"], scope)

    def _slot(self, node: tree.Input, at: tree.Clause | None, scope: Scope) -> int:
        slot = scope.number(at.values[0]) if at else self._next_slot
        if slot != int(slot) or not 0 <= slot <= _MAX_SLOT:
            raise scope.fault("E207", f"there is no slot {slot:g}", at or node, "slots are 0, 1, 2 and so on")
        self._next_slot = int(slot) + 1
        hint = "choose a free slot with AT, or derive this input with `::=`"
        self._claim("slot", str(int(slot)), f"two inputs take slot {int(slot)}", node.name, scope, hint)
        return int(slot)

    def _join(self, name: str, clause: tree.Clause, scope: Scope) -> None:
        group = scope.new_name(clause.values[0])
        box = {
            fold(self._new("dimension", dimension, scope, f" of {name}")): list(map(scope.range, ranges))
            for dimension, ranges in clause.box
        }
        self.vocabulary.groups.setdefault(fold(group), Group(group, [])).members.append((name, box))


def _clauses(node: tree.Input, scope: Scope) -> dict[str, tree.Clause]:
    """An input's clauses by keyword, once they are seen to agree."""
    clauses: dict[str, tree.Clause] = {}
    for clause in node.clauses:
        for other in clauses:
            pair = {other, clause.keyword}
            if len(pair) == 1 or (pair & {"BOOLEAN", "ONE_OF"} and not pair & {"AT", "OF"}):
                message = f"{clause.keyword} cannot follow {other} in one INPUT"
                raise scope.fault("E210", message, clause, "remove one of them")
        if clause.keyword == "AT" and node.formula:
            raise scope.fault("E210", "a derived input takes no slot", clause, "remove this")
        clauses[clause.keyword] = clause
    return clauses


def _scalar(token: Token, scope: Scope) -> Scalar:
    text = scope.word(token)
    if token.type == "STRING" or as_number(text) is None:
        return text.strip('"')
    value = scope.number(token)
    return int(value) if text.lstrip("+-").isdigit() else value
