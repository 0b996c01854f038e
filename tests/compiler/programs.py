"""Generates whole programs in the interpreter's form, and writes them as advice.

`programs()` has deep and wide logic over fuzzy comparisons, for observations that are clear of their bands.
`exact_programs()` has expressions, arrays, aggregates and numeric actions, for any observation:

    @given(exact_programs(), st.sampled_from(NUMBER_TYPES))
    def test(case, number_type):
        delta = compile_text(case.text)
        inputs = near_thresholds(random.Random(0), number_type)    # by name; `flattened(inputs)` for a Box
"""

from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

from tests.compiler import plain_arithmetic
from tests.compiler.interpreter import COLORS, PHRASES, RELATIONS, strength
from tests.compiler.plain_arithmetic import ARITHMETIC, DERIVED, KINDS, SHAPES

TERMS = ("T0", "T1", "T2")
#: Where each relation's threshold lies between multiples of 3, so that totals just clear its band.
OFFSETS = {"<": 1.5, ">": 1.5, ">=": 2, "<=": 1}
SMALL = st.integers(0, 3)
CHOICES = st.sampled_from([("A",), ("B",), ("C",), ("A", "B"), ("B", "C")])


class Writer:
    special = ("crowd",)

    def __init__(self, draw, never_reads_terms):
        self.draw, self.never_reads_terms = draw, never_reads_terms
        self.level, self.words, self.never = 0, (), True

    def pick(self, *options):
        return options[self.draw(st.integers(0, len(options) - 1))]

    def several(self, make, most):
        return [make() for _ in range(self.draw(st.integers(1, most)))]

    def comparison(self, whole):
        first, second = "NM" if whole else "XY"
        weights = self.pick(
            [(first, 1)], [(second, -1)], [(first, 1), (second, -1)], [(first, 2), (second, 1)]
        )
        centre, base = self.pick(None, None, 0, 3), self.draw(SMALL) - 1
        if whole:
            relation, bound = self.pick(*RELATIONS), base + self.pick(0, 0, 0.5)
            bound = (bound, bound + self.draw(SMALL)) if relation == "IN" else bound
            return "compare", weights, centre, relation, bound, None
        relation = self.pick(*OFFSETS, "IN")
        bound = 3 * base + OFFSETS.get(relation, 2)
        bound = (bound, bound + 2 + 3 * self.draw(SMALL)) if relation == "IN" else bound
        return "compare", weights, centre, relation, bound, self.pick(None, 1, 0.5)

    def alike(self, count):
        """Different comparisons that all come equally close to their bands."""
        name, relation = self.pick(*"XY"), self.pick("<", ">")
        return [("compare", [(name, 1), ("Zero", k + 1)], None, relation, 4.5, 1) for k in range(count)]

    def condition(self, depth=2):
        kinds = ["word", "word", "whole", "real", "color", "phrase"]
        kind = self.pick(*kinds, *["AND", "OR", "NOT", "AND", "OR", "NOT", "large"] * (depth > 0))
        if kind in ("AND", "OR"):
            return kind, [self.condition(depth - 1), *self.several(lambda: self.condition(depth - 1), 2)]
        if kind == "NOT":
            return kind, self.condition(depth - 1)
        if kind == "large":
            return self.large()
        if kind in ("whole", "real"):
            return self.comparison(kind == "whole")
        words = ("P", "Q", *self.words, *self.words, "TRUE", "FALSE")
        return kind, self.pick(*{"word": words, "color": COLORS, "phrase": PHRASES}[kind])

    def large(self):
        outer, inner = self.pick(("AND", "OR"), ("OR", "AND"))
        shape, condition = self.pick("deep", "wide", "wide gates"), self.condition(0)
        if shape == "wide":
            return outer, [condition, *self.alike(self.pick(6, 30, 400))]
        if shape == "wide gates":
            return outer, [(inner, [condition, test]) for test in self.alike(self.pick(6, 40))]
        tests = [(inner, [test, test]) for test in self.alike(5)]
        for _ in range(self.pick(3, 12)):
            condition = outer, [("NOT", (inner, [("NOT", condition), ("word", "Q")])), *tests]
        return condition

    def choice(self):
        return self.draw(CHOICES)

    def prohibition(self):
        return "NEVER", self.choice()

    def step(self):
        kind = self.pick("DO", "DO", "DO_NOT", "PREFER")
        return (kind, *(self.choice() for _ in range(1 + (kind == "PREFER"))))

    def action(self):
        return ("plan", self.several(self.step, 4)) if self.pick(False, True) else self.step()

    def conclusion(self, depth):
        kind = self.pick("act", "act", "act", "INFER", "REMEMBER", "NEVER", "if")
        if kind == "INFER" and TERMS[self.level :]:
            return kind, self.pick(*TERMS[self.level :])
        if kind == "REMEMBER":
            return kind, self.pick("Seen", *TERMS)
        if kind == "NEVER" and self.never:
            return self.prohibition()
        return self.conditional(depth - 1) if kind == "if" and depth else self.action()

    def conditional(self, depth):
        def conclusions():
            return self.several(lambda: self.conclusion(depth), 2)

        branches = self.several(lambda: (self.condition(), conclusions()), 2)
        return "if", self.level, branches, conclusions() if self.pick(False, True) else []

    def statements(self):
        self.level = self.draw(SMALL)
        self.words = ("Seen", *TERMS[: self.level]) if self.pick(True, True, False) else ()
        self.never = self.never_reads_terms or not self.words
        kind = self.pick("if", "if", "if", "repeat", "while", *self.special)
        if kind == "if":
            return [self.conditional(1)]
        if kind == "crowd":
            conclusion, extra = (
                self.pick(("DO", ("A",)), ("INFER", TERMS[-1])),
                self.pick([], [("word", "P")]),
            )
            tests = [("AND", [test, *extra]) for test in self.alike(self.pick(15, 120))]
            return [("if", 0, [(test, [conclusion])], []) for test in tests]
        condition = self.condition() if kind == "while" or self.pick(True, False) else None
        until = self.condition() if kind == "repeat" else None
        return [(kind, condition, self.action(), until, self.action() if self.pick(False, True) else None)]

    def definitions(self):
        """A statement for each term, so that any of them may be read."""
        conclusions = [("REMEMBER", "Seen"), *(("INFER", term) for term in TERMS)]
        return [("if", 0, [(self.condition(0), [conclusion])], []) for conclusion in conclusions]


@st.composite
def programs(draw, never_reads_terms=True):
    """A program in parts, the first of which defines every term. No rule has statements in two parts."""
    writer = Writer(draw, never_reads_terms)
    parts = [[(f"Define{at}", statement) for at, statement in enumerate(writer.definitions())]]
    for part in range(draw(st.integers(1, 3))):
        groups = [
            (writer.pick("One", "Two", "Weak"), group) for group in writer.several(writer.statements, 3)
        ]
        parts.append([(f"{name}{part}_{at}", s) for name, group in groups for at, s in enumerate(group)])
    return parts


THRESHOLDS = (0, 0.1, 0.3, 0.9, -0.3, 1, 2)
#: `mixed` is as a Dict space gives them: reals in float32, integers in int64 and flags as bools.
NUMBER_TYPES = ("float32", "float64", "mixed")
EXACT_INPUTS = """
INPUT P BOOLEAN  INPUT Q BOOLEAN  INPUT N INTEGER IN [0, 3]  INPUT X IN [-1, 2]  INPUT Y IN [0, 100]
INPUT Queue[4] INTEGER IN [0, 3]  INPUT Grid[2, 2] IN [-1, 2]
INPUT Cars[3] FIELDS (Present BOOLEAN, X IN [-1, 2], Kind ONE_OF (Car, Van, Bus))
PARAM Level = 0.3 IN [0, 1]  CONST Cap = 2
"""
#: By the kind of action space: Discrete(6), MultiDiscrete([5, 3, 3]), and a Box of three in [-1, 1].
EXACT_ACTIONS = {
    "named": "ACTION A, B, C, Send[3]",
    "integer": "ACTION Main INTEGER IN [0, 4], Pair[2] INTEGER IN [0, 2]",
    "real": "ACTION Main IN [-1, 1], Pair[2] IN [-1, 1]",
}


class Case(NamedTuple):
    text: str
    program: list
    actions: str


def near_thresholds(chance, number_type):
    """Inputs by name. A real one is on a threshold, the next number to either side, or anywhere."""
    real = np.float64 if number_type == "float64" else np.float32
    whole, flag = (np.int64, np.bool_) if number_type == "mixed" else (real, real)

    def near():
        value = real(chance.choice(THRESHOLDS))
        beside = [np.nextafter(value, real(side)) for side in (-9, 9)]
        return chance.choice([value, value, *beside, real(chance.uniform(-1, 2))])

    def array(kind, shape, most=None):
        values = [near() if most is None else chance.randint(0, most) for _ in np.ndindex(shape)]
        return np.array(values, kind).reshape(shape)

    return {
        **{"P": array(flag, (), 1), "Q": array(flag, (), 1), "N": array(whole, (), 3)},
        **{"X": array(real, ()), "Y": array(real, ())},
        **{"Queue": array(whole, (4,), 3), "Grid": array(real, (2, 2))},
        **{
            "Cars.Present": array(flag, (3,), 1),
            "Cars.X": array(real, (3,)),
            "Cars.Kind": array(whole, (3,), 2),
        },
    }


def flattened(inputs):
    """The observation of a Box of 22 numbers, whose inputs these are."""
    cars = np.stack([value for name, value in inputs.items() if "." in name], axis=-1)
    return np.concatenate(
        [*(np.ravel(value) for name, value in inputs.items() if "." not in name), cars.ravel()]
    )


class ExactWriter(Writer):
    """`loops` are the sources of the aggregates around the expression at hand."""

    special = ()

    def __init__(self, draw, actions):
        super().__init__(draw, never_reads_terms=True)
        self.actions, self.loops = actions, []

    def element(self, name, depth):
        array = name.partition(".")[0]
        visits = [("each", name, source[0]) for source in self.loops if source[1:] == (array,)]
        if visits and self.pick(True, True, False):
            return self.pick(*visits)
        return "at", name, [self.index(size, depth) for size in SHAPES[array]]

    def index(self, size, depth):
        """Only one that is computed may be out of range."""
        variables = [source[0] for source in self.loops if len(source) == 3]
        if depth > 0 and self.pick(False, True):
            return self.pick("+", "-"), self.pick("N", "P", *variables), self.whole(depth - 1)
        return self.pick(*variables * 3, "N", "Nearest", *range(size), ("whole", "ARGMIN", "Queue"))

    def aggregate(self, kind, body, depth):
        outer = self.loops
        for _ in range(1 if kind.startswith("ARG") else self.pick(1, 1, 2)):
            source = self.pick((0, 1), (0, 2), (1, 3), *((name,) for name in SHAPES))
            self.loops = [*self.loops, (f"v{len(self.loops)}", *source)]
        found = (
            kind,
            body(depth - 1),
            self.loops[len(outer) :],
            self.pick(lambda _: None, self.truth)(depth - 1),
        )
        self.loops = outer
        return found

    def whole(self, depth):
        kind = self.pick(
            "leaf", "Queue", *["+", "-", "*", "ROUND", "COUNT", "SUM", "ARGMIN", "ARGMAX"] * (depth > 0)
        )
        if kind == "leaf":
            return self.pick("N", "P", "Cap", "Nearest", "Total", 1, 2, ("whole", "SUM", "Queue"))
        if kind == "Queue":
            return self.element(kind, depth - 1)
        if kind in ARITHMETIC:
            return kind, self.whole(depth - 1), self.whole(depth - 1)
        if kind == "ROUND":
            return self.pick(kind, "SIGN"), self.real(depth - 1)
        return self.aggregate(kind, {"COUNT": self.truth, "SUM": self.whole}.get(kind, self.real), depth)

    def real(self, depth):
        kind = self.pick(
            "leaf", "element", *["infix", "infix", "function", "aggregate", "whole"] * (depth > 0)
        )
        if kind == "leaf":
            return self.pick("X", "X", "Y", "Gap", "Slack", "Level", 0.1, ("whole", "MAX", "Cars.X"))
        if kind == "element":
            return self.element(self.pick("Grid", "Cars.X"), depth - 1)
        if kind == "infix":
            operator = self.pick("+", "-", *ARITHMETIC)
            right = self.pick("X", "N", 0.3, -2) if operator in ("/", "DIV", "MOD") else self.real(depth - 1)
            return operator, self.real(depth - 1), right
        if kind == "function":
            name = self.pick(*plain_arithmetic.FUNCTIONS)
            return name, *(
                self.real(depth - 1) for _ in range({"LEAST": 2, "MOST": 2, "CLIP": 3}.get(name, 1))
            )
        return (
            self.whole(depth)
            if kind == "whole"
            else self.aggregate(self.pick("SUM", "MIN", "MAX"), self.real, depth)
        )

    def truth(self, depth):
        kind = self.pick(
            "real", "real", "whole", "IN", "IS", "flag", *["AND", "OR", "NOT", "ANY", "ALL"] * (depth > 0)
        )
        if kind in ("real", "whole"):
            side, numbers = (self.real, THRESHOLDS) if kind == "real" else (self.whole, (0, 1, 1.5, 2, 2.1))
            other = self.pick(*numbers) if self.pick(True, False) else side(depth)
            return self.pick(*plain_arithmetic.RELATIONS), side(depth), other
        if kind == "IN":
            ends = self.pick((0.1, 0.9), (0, 0.3), (1, 2), (0.9, 0.9), (-0.3, "Level"), ("X", "Cap"))
            return kind, self.pick(self.real, self.whole)(depth), *ends
        if kind == "IS":
            subject = self.element("Cars.Kind", depth) if self.pick(True, False) else "Ahead"
            return self.pick("IS", "IS NOT"), subject, self.pick(KINDS[:1], KINDS[1:2], KINDS[1:])
        if kind == "flag":
            flags = "P", "Hot", ("whole", "ANY", "Cars.Present")
            return self.element("Cars.Present", depth) if self.pick(True, False) else self.pick(*flags)
        if kind in ("AND", "OR"):
            return kind, [self.truth(depth - 1), self.truth(depth - 1)]
        return (kind, self.truth(depth - 1)) if kind == "NOT" else self.aggregate(kind, self.truth, depth)

    def condition(self, depth=2):
        kind = self.pick("test", "test", "word", *["AND", "OR", "NOT"] * (depth > 0))
        if kind in ("AND", "OR"):
            return kind, [self.condition(depth - 1), self.condition(depth - 1)]
        if kind == "word":
            return kind, self.pick("P", "TRUE", *self.words, *self.words)
        return kind, self.condition(depth - 1) if kind == "NOT" else self.truth(self.pick(0, 0, 1, 2))

    def choice(self):
        if self.actions != "named":
            return (("Pair", 2, self.index(2, 1)),) if self.pick(False, True) else ("Main",)
        return self.several(
            lambda: ("Send", 3, self.index(3, 1)) if self.pick(True, False) else self.pick(*"ABC"), 2
        )

    def value(self):
        return self.pick(self.real, self.whole)(self.pick(0, 1))

    def step(self):
        return super().step() if self.actions == "named" else ("SET", self.choice(), self.value())

    def prohibition(self):
        if self.actions == "named":
            return super().prohibition()
        relations = ("<", "<=", ">", ">=", *["=", "!="] * (self.actions == "integer"))
        return "limit", self.choice(), self.pick(*relations), self.value()


@st.composite
def exact_programs(draw, actions=tuple(EXACT_ACTIONS)):
    writer = ExactWriter(draw, draw(st.sampled_from(actions)))
    statements = writer.definitions() + [x for group in writer.several(writer.statements, 3) for x in group]
    program = [(f"{writer.pick('One', 'Weak')}{at}", statement) for at, statement in enumerate(statements)]
    derived = "".join(f"INPUT {name} ::= {_expression(formula)}\n" for name, formula in DERIVED.items())
    return Case(
        f"{EXACT_INPUTS}{derived}{EXACT_ACTIONS[writer.actions]}\n{text_of(program)}", program, writer.actions
    )


def text_of(program):
    return "\n".join(
        f"RULE {rule} STRENGTH {strength(rule)}: {_text(statement)}" for rule, statement in program
    )


def _text(node):
    match node:
        case ("if", _, branches, otherwise):
            arms = " ELSEIF ".join(f"{_text(test)} THEN {_texts(then)}" for test, then in branches)
            return f"IF {arms} {'ELSE ' * bool(otherwise)}{_texts(otherwise)} END"
        case ("repeat", when, action, until, then):
            loop = f"REPEAT {_text(action)} UNTIL {_text(until)} {_after('THEN', then)} END"
            return f"{_after('WHEN', when)} {loop}"
        case ("while", condition, action, _, then):
            return f"WHILE {_text(condition)} DO {_text(action)} {_after('THEN', then)} END"
        case ("plan", steps):
            return f"MULTIACTION {_texts(steps)} END"
        case ("DO" | "DO_NOT" | "NEVER" | "PREFER" as kind, *choices):
            return f"{kind} " * (kind != "DO") + " TO ".join(f"({_targets(choice)})" for choice in choices)
        case ("SET", targets, value):
            return f"SET {_targets(targets)} = {_expression(value)}"
        case ("limit", targets, relation, value):
            return f"NEVER {_targets(targets)} {relation} {_expression(value)}"
        case ("test", expression):
            return _expression(expression)
        case ("INFER" | "REMEMBER" as kind, term):
            return f"{kind} {term}"
        case ("AND" | "OR" as kind, parts):
            return "(" + f" {kind} ".join(map(_text, parts)) + ")"
        case ("NOT", part):
            return f"NOT {_text(part)}"
        case ("color", value):
            return f"Color IS {value}"
        case ("compare", weights, centre, relation, bound, within):
            total = " + ".join(f"{weight} * {name}" for name, weight in weights)
            total = total if centre is None else f"ABS({total} - {centre})"
            bound = list(bound) if relation == "IN" else bound
            return f"{total} {relation} {bound}" + (f" WITHIN {within}" if within else "")
    return node[1]


def _targets(targets):
    return " OR ".join(x if isinstance(x, str) else f"{x[0]}[{_expression(x[2])}]" for x in targets)


def _expression(node):
    """With parentheses around everything, so that the text has only one reading."""
    match node:
        case ("at", name, indices):
            array, dot, field = name.partition(".")
            return f"{array}[{', '.join(map(_expression, indices))}]{dot}{field}"
        case ("each", name, variable):
            return variable + "".join(name.partition(".")[1:])
        case ("whole", kind, name):
            return f"{kind}({name})"
        case ("IS" | "IS NOT" as kind, subject, names):
            return f"({_expression(subject)} {kind} ({' OR '.join(names)}))"
        case ("IN", part, low, high):
            return f"({_expression(part)} IN [{low}, {high}])"
        case ("AND" | "OR" as kind, parts):
            return "(" + f" {kind} ".join(map(_expression, parts)) + ")"
        case ("NOT" | "NEG" as kind, part):
            return f"({'NOT ' if kind == 'NOT' else '-'}{_expression(part)})"
        case (kind, body, sources, where) if kind in plain_arithmetic.AGGREGATES:
            loops = ", ".join(f"{name} IN {'..'.join(map(str, rest))}" for name, *rest in sources)
            return f"{kind}({_expression(body)} FOR {loops}{f' WHERE {_expression(where)}' if where else ''})"
        case (kind, *parts) if kind in plain_arithmetic.FUNCTIONS:
            return (
                f"{ {'LEAST': 'MIN', 'MOST': 'MAX'}.get(kind, kind) }({', '.join(map(_expression, parts))})"
            )
        case (kind, left, right):
            return f"({_expression(left)} {kind} {_expression(right)})"
    return str(node)


def _texts(nodes):
    return " ".join(map(_text, nodes))


def _after(keyword, node):
    return f"{keyword} {_text(node)}" if node else ""
