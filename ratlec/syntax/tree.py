"""The syntax tree. Every node knows the offsets at which its text starts and ends."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(slots=True, eq=False)
class Node:
    start: int
    end: int


@dataclass(slots=True, eq=False)
class Token(Node):
    """A word, number, string or symbol. A name or number may still hold `?(splices)`."""

    type: str
    text: str


Range = tuple[Node, Node]


@dataclass(slots=True, eq=False)
class Junction(Node):
    """AND or OR."""

    operator: str
    parts: list[Node]


@dataclass(slots=True, eq=False)
class Prefix(Node):
    """NOT, or a sign."""

    operator: str
    part: Node


@dataclass(slots=True, eq=False)
class Chain(Node):
    """Arithmetic operators of one precedence, applied from left to right."""

    first: Node
    rest: list[tuple[Token, Node]]


@dataclass(slots=True, eq=False)
class Call(Node):
    function: Token
    arguments: list[Node]


@dataclass(slots=True, eq=False)
class Element(Node):
    """`name[indices].field`, with either part or both."""

    name: Token
    indices: list[Node]
    field: Token | None


@dataclass(slots=True, eq=False)
class Count(Node):
    """`first..last`."""

    first: Node
    last: Node


@dataclass(slots=True, eq=False)
class Comprehension(Node):
    """`function(body FOR variable IN source, ... WHERE where)`. A source is a Count or an array."""

    function: Token
    body: Node
    loops: list[tuple[Token, Node]]
    where: Node | None


@dataclass(slots=True, eq=False)
class Comparison(Node):
    left: Node
    relation: str
    right: Node


@dataclass(slots=True, eq=False)
class Between(Node):
    left: Node
    ranges: list[Range]


@dataclass(slots=True, eq=False)
class Within(Node):
    part: Node
    width: Token


@dataclass(slots=True, eq=False)
class Phrase(Node):
    """`[quantifier] subject IS quality`."""

    quantifier: Token | None
    subject: Token | Element
    verb: str
    quality: Node


#: An action, or an element of an array of actions.
Target = Token | Element


@dataclass(slots=True, eq=False)
class Conclusion(Node):
    """`keyword` is DO for plain actions, or else DO_NOT, PREFER, NEVER, INFER or REMEMBER."""

    keyword: str
    names: list[Target]
    worse: list[Target]


@dataclass(slots=True, eq=False)
class Assignment(Node):
    """`SET target = value`, or `NEVER target relation value`."""

    keyword: str
    target: Target
    relation: Token
    value: Node


Step = Conclusion | Assignment


@dataclass(slots=True, eq=False)
class Plan(Node):
    steps: list[Step]


@dataclass(slots=True, eq=False)
class If(Node):
    branches: list[tuple[Node, list[Node]]]
    otherwise: list[Node]


@dataclass(slots=True, eq=False)
class Loop(Node):
    """A REPEAT, which has an `until` and may have a `condition` (its WHEN), or a WHILE."""

    condition: Node | None
    action: Step | Plan
    until: Node | None
    then: Step | Plan | None


@dataclass(slots=True, eq=False)
class Named(Node):
    """RULE."""

    name: Token
    strength: Token | None
    item: Node


@dataclass(slots=True, eq=False)
class Forget(Node):
    name: Token


@dataclass(slots=True, eq=False)
class Foreach(Node):
    variables: list[Token]
    rows: list[list[Token]] | Count
    items: list[Node]


@dataclass(slots=True, eq=False)
class Outcome(Node):
    never: bool
    choice: Node


@dataclass(slots=True, eq=False)
class Expect(Node):
    given: list[Node]
    outcomes: list[Outcome]


@dataclass(slots=True, eq=False)
class Use(Node):
    target: Token


@dataclass(slots=True, eq=False)
class Declaration(Node):
    name: Token


class Environment(Declaration):
    __slots__ = ()


@dataclass(slots=True, eq=False)
class Clause(Node):
    """Part of an INPUT: its keyword, what follows that, and the parts of IN, WITH or FIELDS."""

    keyword: str
    values: list[Token]
    bounds: Range | None = None
    box: Sequence[tuple[Token, list[Range]]] = ()
    fields: Sequence["Input"] = ()


@dataclass(slots=True, eq=False)
class Input(Declaration):
    """An INPUT, or one of its FIELDS."""

    shape: list[Node]
    clauses: list[Clause]
    formula: Node | None


@dataclass(slots=True, eq=False)
class Action(Declaration):
    """A named action, which may have a `point`; or, with `clauses`, a numeric one."""

    shape: list[Node]
    point: list[Token]
    clauses: list[Clause]


@dataclass(slots=True, eq=False)
class Parameter(Declaration):
    """PARAM or CONST."""

    keyword: str
    value: Node
    bounds: Range | None


@dataclass(slots=True, eq=False)
class Actions(Declaration):
    """`operator` is the last one's."""

    actions: list[Action]
    operator: list[tuple[Token, Token]]


@dataclass(slots=True, eq=False)
class Attribute(Declaration):
    values: list[Token]


@dataclass(slots=True, eq=False)
class Descriptor(Declaration):
    meaning: Node


@dataclass(slots=True, eq=False)
class Property(Declaration):
    dimension: Token
    ranges: list[Range]


@dataclass(slots=True, eq=False)
class Quantifier(Declaration):
    summed: bool
    relation: str
    bounds: list[Token]
    width: Token | None


def outline(items: list[Node]) -> str:
    """The tree as indented text, a node to a line."""
    lines: list[str] = []
    pending: list[tuple[int, str, object]] = [(0, "", item) for item in reversed(items)]
    while pending:
        depth, role, value = pending.pop()
        if isinstance(value, list | tuple):
            pending += [(depth, role, part) for part in reversed(value)]
        elif isinstance(value, Node) and not isinstance(value, Token):
            lines.append(f"{'  ' * depth}{role}{type(value).__name__}")
            fields = reversed(value.__match_args__[2:])
            pending += [(depth + 1, f"{field}: ", getattr(value, field)) for field in fields]
        elif value is not None:
            lines.append(f"{'  ' * depth}{role}{value.text if isinstance(value, Token) else value}")
    return "".join(f"{line}\n" for line in lines)
