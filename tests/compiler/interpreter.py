"""What advice means, as plain Python. It shares nothing with the compiler.

A program is a list of (rule name, statement), and everything in it is a tuple that starts with its kind.
"""

import math
import operator
from collections import Counter, defaultdict

from tests.compiler.plain_arithmetic import compute

RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
    "IN": lambda value, bounds: bounds[0] <= value <= bounds[1],
}
COLORS = ("Red", "Green", "Blue")
ACTIONS = ("A", "B", "C")
VOCABULARY = """
INPUT P BOOLEAN  INPUT Q BOOLEAN  INPUT N INTEGER IN [0, 3]  INPUT M INTEGER IN [0, 3]
INPUT Color ONE_OF (Red, Green, Blue)
INPUT X IN [0, 100]  INPUT Y IN [0, 100]  INPUT Zero IN [0, 100]
INPUT Pines IN [0, 100] OF Trees WITH Height [40, 60], Leaves [0, 1]
INPUT Oaks IN [0, 100] OF Trees WITH Height [60, 80], Leaves [1, 3]
ACTION A, B, C
DESCRIPTOR Above?(Other) ::= ?(Object) - ?(Other) > 1.5
DESCRIPTOR Extreme ::= ?(Object) < 1.5
DESCRIPTOR Extreme ::= ?(Object) > 7.5
PROPERTY Tall ::= Height IN [50, 80]
PROPERTY Leafy ::= Leaves IN [2, 3]
QUANTIFIER Many ::= SUM > 7.5
QUANTIFIER Some ::= >= 5
QUANTIFIER Few ::= SUM IN [2, 7]
"""
PHRASES = {
    "X IS AboveY": lambda v: v["X"] > v["Y"],
    "Y IS NOT AboveX": lambda v: v["Y"] <= v["X"],
    "X IS Extreme": lambda v: v["X"] in (0, 9),
    "Y IS (Extreme AND NOT AboveX)": lambda v: v["Y"] in (0, 9) and v["Y"] <= v["X"],
    "Color IS (Red OR Blue)": lambda v: v["Color"] != 1,
    "Many Trees ARE Tall": lambda v: v["Pines"] / 2 + v["Oaks"] > 7.5,
    "Some Trees ARE (Tall AND NOT Leafy)": lambda v: v["Pines"] / 2 >= 5 or v["Oaks"] / 2 >= 5,
    "Few Trees ARE (Leafy OR NOT Tall)": lambda v: 2 <= v["Pines"] / 2 + v["Oaks"] / 2 <= 7,
}


def observe(chance):
    """Real totals are multiples of 3, which is just one band's width clear of the programs' bands."""
    return {
        **{name: chance.randrange(2) for name in "PQ"},
        **{name: chance.randrange(-1, 5) for name in "NM"},
        **{name: 3 * chance.randrange(4) for name in "XY"},
        **{name: 6 * chance.randrange(3) for name in ("Pines", "Oaks")},
        "Color": chance.randrange(3),
        "Zero": 0,
    }


def strength(rule):
    return 0.5 if rule.startswith("Weak") else 1.0


class Interpreter:
    """One episode. After each step, `advised`, `forbidden` and `terms` say what the advice says.

    For each numeric action, `settings` are (value, weight) and `limits` (relation, value). With those,
    `taken` is the set of the ones that got the value which was set.
    """

    def __init__(self, program):
        self.program = program
        self.remembered = set()
        self.running = [[] for _ in program]  # for each statement: (steps, index, role, what that step named)

    def step(self, inputs, taken=None):
        self.inputs, self.terms = inputs, self.remembered
        # Programs read a term only at a higher level than the statements that infer it.
        for level in sorted({statement[1] for _, statement in self.program if statement[0] == "if"}):
            reached = [c for _, s in self.program if s[0] == "if" and s[1] == level for c in self.reached(s)]
            self.terms = self.terms | {c[1] for c in reached if c[0] == "INFER"}
        self.advised, self.forbidden, self.remembered = Counter(), set(), set()
        self.settings, self.limits = defaultdict(list), defaultdict(list)
        for at, (rule, statement) in enumerate(self.program):
            self.running[at] = [
                (steps, index, role, self.advise(steps[index], strength(rule)))
                for steps, index, role in self.advance(statement, self.running[at], taken)
            ]
        self.advised = {action: total for action, total in self.advised.items() if total}

    def advance(self, statement, running, taken):
        followed = [
            (steps, at + 1, role) for steps, at, role, named in running if follows(steps[at], named, taken)
        ]
        going_on = [(steps, at, role) for steps, at, role in followed if at < len(steps)]
        pass_ended = any(role == "body" and at == len(steps) for steps, at, role in followed)
        if statement[0] == "if":
            reached = list(self.reached(statement))
            self.forbidden |= {action for c in reached if c[0] == "NEVER" for action in self.named(c[1])}
            for _, targets, relation, value in (c for c in reached if c[0] == "limit"):
                for name in self.named(targets):
                    self.limits[name].append((relation, float(compute(value, self.inputs))))
            self.remembered |= {c[1] for c in reached if c[0] == "REMEMBER"}
            starts = [(c, "") for c in reached if c[0] in ("DO", "DO_NOT", "PREFER", "SET", "plan")]
        else:
            kind, condition, action, until, then = statement
            stop = self.holds(until) if kind == "repeat" else not self.holds(condition)
            starts = [(then, "")] if stop and pass_ended and then else []
            if not stop and (condition is None or pass_ended or self.holds(condition)):
                starts = [(action, "body")]
        return going_on or [(act[1] if act[0] == "plan" else [act], 0, role) for act, role in starts]

    def reached(self, statement):
        _, _, branches, otherwise = statement
        for conclusion in next((then for test, then in branches if self.holds(test)), otherwise):
            yield from self.reached(conclusion) if conclusion[0] == "if" else [conclusion]

    def advise(self, step, scale):
        named = self.named(step[1])
        for action in named:
            if step[0] != "SET":
                self.advised[action] += scale * {"DO": 2, "DO_NOT": -2, "PREFER": 1}[step[0]]
            elif not math.isnan(value := float(compute(step[2], self.inputs))):
                self.settings[action].append((value, 2 * scale))
        for action in self.named(step[2]) if step[0] == "PREFER" else ():
            self.advised[action] -= scale
        return named

    def named(self, targets):
        """A target is a name, or (array, size, index)."""
        picks = [(x[0], x[1], compute(x[2], self.inputs)) for x in targets if not isinstance(x, str)]
        picked = {f"{array}[{int(index)}]" for array, size, index in picks if index in range(size)}
        return picked | {x for x in targets if isinstance(x, str)}

    def holds(self, condition):
        match condition:
            case ("AND", parts):
                return all(map(self.holds, parts))
            case ("OR", parts):
                return any(map(self.holds, parts))
            case ("NOT", part):
                return not self.holds(part)
            case ("word", word):
                return word == "TRUE" or word in self.terms or self.inputs.get(word) == 1
            case ("test", expression):
                return compute(expression, self.inputs) == 1
            case ("color", value):
                return COLORS[self.inputs["Color"]] == value
            case ("phrase", text):
                return PHRASES[text](self.inputs)
            case ("compare", weights, centre, relation, bound, _):
                total = sum(weight * self.inputs[name] for name, weight in weights)
                return RELATIONS[relation](total if centre is None else abs(total - centre), bound)
        raise ValueError(condition)


def follows(step, named, taken):
    return bool(named & taken if step[0] == "SET" else taken in named) != (step[0] == "DO_NOT")
