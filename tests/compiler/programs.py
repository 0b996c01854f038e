"""Generates whole programs in the interpreter's form, and writes them as advice."""

from hypothesis import strategies as st

from tests.compiler.interpreter import ACTIONS, COLORS, PHRASES, RELATIONS, strength

TERMS = ("T0", "T1", "T2")
#: Where each relation's threshold lies between multiples of 3, so that totals just clear its band.
OFFSETS = {"<": 1.5, ">": 1.5, ">=": 2, "<=": 1}
SMALL = st.integers(0, 3)
CHOICES = st.sampled_from([("A",), ("B",), ("C",), ("A", "B"), ("B", "C")])


class Writer:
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
        return "compare", weights, centre, relation, bound, self.pick(None, None, 0.5)

    def alike(self, count):
        """Different comparisons that all come equally close to their bands."""
        name, relation = self.pick(*"XY"), self.pick("<", ">")
        return [("compare", [(name, 1), ("Zero", k + 1)], None, relation, 4.5, None) for k in range(count)]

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

    def step(self):
        kind = self.pick("DO", "DO", "DO_NOT", "PREFER")
        return (kind, *(self.draw(CHOICES) for _ in range(1 + (kind == "PREFER"))))

    def action(self):
        return ("plan", self.several(self.step, 4)) if self.pick(False, True) else self.step()

    def conclusion(self, depth):
        kind = self.pick("act", "act", "act", "INFER", "REMEMBER", "NEVER", "if")
        if kind == "INFER" and TERMS[self.level :]:
            return kind, self.pick(*TERMS[self.level :])
        if kind == "REMEMBER":
            return kind, self.pick("Seen", *TERMS)
        if kind == "NEVER" and self.never:
            return kind, self.draw(CHOICES)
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
        kind = self.pick("if", "if", "if", "repeat", "while", "crowd")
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
            assert all(action in ACTIONS for choice in choices for action in choice)
            return f"{kind} " * (kind != "DO") + " TO ".join(f"({' OR '.join(choice)})" for choice in choices)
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


def _texts(nodes):
    return " ".join(map(_text, nodes))


def _after(keyword, node):
    return f"{keyword} {_text(node)}" if node else ""
