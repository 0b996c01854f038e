"""Follows a production's identifiers from the state, which leaves tests of attributes by their paths."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from ratlec.report import Fault
from ratlec.soar.parser import Block, Pattern, Production, Test
from ratlec.soar.script import Token

Path = tuple[str, ...]
OPERATOR: Path = ("operator",)
#: The longest path, in attributes.
_LONGEST = 100


@dataclass(slots=True)
class Fact:
    """Tests of one value. A `branch` is only the way to other attributes."""

    path: Path
    tests: list[Test]
    proposed: bool
    branch: bool
    at: Token


@dataclass(slots=True)
class Facts:
    """`identifiers` gives the path of each variable that has attributes, or stands for an operator."""

    facts: list[Fact]
    negated: list["Facts"]
    identifiers: dict[str, Path]
    roots: frozenset[Path] = frozenset()  # the paths of the outer identifiers that it starts from

    def everywhere(self) -> Iterator[Fact]:
        yield from self.facts
        for block in self.negated:
            yield from block.everywhere()

    def key(self, names: dict[str, Path] | None = None) -> Hashable:
        """The same for what Soar takes for duplicates, whatever the names of their variables.

        Soar sorts conditions, but not like tests of one attribute, nor negations under one identifier.
        """
        names = dict(names or {})
        for fact in self.facts:
            for variable in variables(fact.tests):
                names.setdefault(variable, fact.path)
        groups: dict[Hashable, list[Hashable]] = defaultdict(list)
        for fact in self.facts:
            if not fact.branch:
                tests = [(x.relation, *[_same(value, names) for value in x.values]) for x in fact.tests]
                groups[fact.path, any(x.relation == "=" for x in fact.tests)].append((fact.path, *tests))
        for block in self.negated:
            groups[block.roots].append(block.key(names))
        return frozenset(map(tuple, groups.values()))


def _same(token: Token, names: dict[str, Path]) -> Hashable:
    """To Soar, `+1` is `1` and `|a|` is `a`, but `1.0` is another symbol."""
    if token.kind == "variable":
        return names.get(token.text)
    return token.value, token.kind == "number" and "." in token.text


def variables(tests: list[Test]) -> list[str]:
    """The variables that these tests bind."""
    return [x.values[0].text for x in tests if x.relation == "=" and x.values[0].kind == "variable"]


def flatten(production: Production) -> Facts:
    if not production.states:
        raise Fault("E601", "no condition is on a state", production.name, "begin with `(state <s> ...)`")
    state = production.states[0]
    for other in production.states:
        if other.kind == "impasse" or other.text != state.text:
            raise substate(other)
    owners = {*_owners(production.conditions), *(make.owner.text for make in production.makes)}
    return _flatten(production.conditions, {state.text: ()}, owners)


def substate(at: Token) -> Fault:
    hint = "an agent has one state: flatten the hierarchy into the environment's actions"
    return Fault("E603", "substates cannot be read", at, hint)


def _owners(block: Block) -> Iterator[str]:
    yield from (pattern.owner.text for pattern in block.patterns)
    for inner in block.negated:
        yield from _owners(inner)


def _flatten(block: Block, outer: dict[str, Path], owners: set[str]) -> Facts:
    result = Facts([], [], dict(outer), frozenset(outer[x] for x in _owners(block) if x in outer))
    under: dict[str, list[Pattern]] = defaultdict(list)
    for pattern in block.patterns:
        under[pattern.owner.text].append(pattern)
    reached = list(outer)
    for owner in reached:
        for pattern in under.pop(owner, ()):
            fact = _fact(pattern, result.identifiers[owner])
            result.facts.append(fact)
            for variable in variables(fact.tests):
                if variable in owners or fact.path == OPERATOR:
                    _identify(variable, fact, result.identifiers)
                    reached.append(variable)
    for pattern, *_ in under.values():
        message = f"nothing leads from the state to `{pattern.owner.text}`"
        raise Fault("E601", message, pattern.owner, "make it the value of some attribute")
    for fact in result.facts:
        for test in fact.tests if not fact.branch else ():
            if test.values and test.values[0].text in result.identifiers:
                raise _join(test.values[0])
    result.negated = [_flatten(inner, result.identifiers, owners) for inner in block.negated]
    return result


def _fact(pattern: Pattern, above: Path) -> Fact:
    for step in pattern.path:
        if step.kind == "variable":
            raise Fault("E603", "a variable cannot name an attribute", step, "name each attribute")
    path = (*above, *[str(step.value) if step.text[0] == "|" else step.text for step in pattern.path])
    first, last = pattern.path[0], pattern.path[-1]
    if len(path) > _LONGEST:
        raise Fault("E502", f"this is more than {_LONGEST} attributes from the state", last, "flatten it")
    at = first if first is last else first._replace(end=max(first.end, last.end))
    if pattern.proposed and path != OPERATOR:
        raise Fault("E603", "only an operator can be tested with `+`", at, "write `^operator <o> +`")
    # `^operator.name` is about the selected operator, and `<o> ^name` about whichever `<o>` is.
    return Fact(path, pattern.tests, pattern.proposed or above[:1] == OPERATOR, False, at)


def _identify(variable: str, fact: Fact, identifiers: dict[str, Path]) -> None:
    second = fact.path == OPERATOR and OPERATOR in identifiers.values()
    if variable in identifiers or len(fact.tests) > 1 or second:
        raise _join(fact.tests[-1].values[0] if fact.tests[-1].values else fact.at)
    identifiers[variable], fact.branch = fact.path, True


def _join(at: Token) -> Fault:
    hint = "inputs hold numbers and symbols: have the environment or a derived input work this out"
    return Fault("E603", "joins on identifiers cannot be read", at, hint)
