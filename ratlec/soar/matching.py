"""Matches a production's facts against a vocabulary, which leaves conditions on the inputs."""

import itertools
import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from ratle_ir import Input
from ratlec.limits import MAX_SOAR_MATCHES
from ratlec.report import Fault, Report, closest
from ratlec.soar.facts import OPERATOR, Fact, Facts, substate, variables
from ratlec.soar.parser import Test
from ratlec.soar.script import Token
from ratlec.soar.words import INPUT_LINK, Thing, Truth, Words, constant, either, every, negation

Bindings = dict[str, Thing]
Operator = dict[str, list[Thing]]

#: What every state has, with nothing in it to test.
_LINKS = (("io",), INPUT_LINK, ("io", "output-link"), ("reward-link",), OPERATOR)
_OF_SUBSTATES = ("impasse", "attribute", "choices", "item", "item-count", "non-numeric", "quiescence")


@dataclass(slots=True)
class Match:
    """One way for a production to match, and the condition under which it does."""

    bindings: Bindings
    truth: Truth


class Matcher:
    def __init__(self, words: Words, report: Report) -> None:
        self.words, self.report = words, report
        self._tried = 0
        self._operators: dict[Hashable, dict[str, Operator]] = {}
        self._linted: set[int] = set()

    def check(self, facts: Facts, negated: bool = False) -> bool:
        """Report each attribute that the vocabulary lacks. Under a negation, it is simply absent."""
        sound = True
        for fact in facts.facts:
            try:
                self._check(fact, negated)
            except Fault as fault:
                self.report.add_fault(fault)
                sound = False
        return all([sound, *(self.check(block, True) for block in facts.negated)])

    def _check(self, fact: Fact, negated: bool) -> None:
        words, name = self.words, ".".join(fact.path)
        if fact.branch or fact.path in _LINKS:
            return
        if fact.path[0] == "operator":
            if not negated:
                self._check_operator(fact)
        elif (values := words.state.get(words.key(fact.path))) is None:
            name = name.removeprefix("io.input-link.")
            if not negated:
                hint = "declare it in the vocabulary, as an INPUT or an ATTRIBUTE"
                message = f"no input or attribute is called `{name}`"
                raise Fault("E602", message, fact.at, hint, name=name, known=words.attributes)
            if fact.at.start not in self._linted and (guess := closest(name, words.attributes, 0.85)):
                message = f"there is no `{name}`, so this negation always holds"
                self.report.add("W603", message, fact.at, f"did you mean `{guess}`?")
            self._linted.add(fact.at.start)
        elif len(values) > 1 and isinstance(values[0], Input):
            names = " and ".join(f"`{found.name}`" for found in values if isinstance(found, Input))
            raise Fault("E602", f"`{name}` could be any of {names}", fact.at, "rename one of those inputs")

    def _check_operator(self, fact: Fact) -> None:
        name, table = ".".join(fact.path[1:]), self.words.operator_values
        values = table.get(self.words.key(fact.path[1:]))
        if values is None:
            message, hint = f"no action's operator has `^{name}`", "give it with `ACTION ... WITH`"
            raise Fault("E602", message, fact.at, hint, name=name, known=list(table))
        for token in (x for test in fact.tests if test.relation in ("=", "<<") for x in test.values):
            if token.kind != "variable" and constant(token) not in values:
                message, known = f"no action's operator has `^{name} {token.text}`", list(values.values())
                hint = f"there are {', '.join(known[:20])}"
                raise Fault("E602", message, token, hint, name=token.text, known=known)

    def refuse_substates(self, facts: Facts) -> None:
        for fact in facts.facts:
            root = fact.path[0]
            top = len(fact.path) == 1 and all(x.relation == "=" for x in fact.tests) and not fact.branch
            undeclared = root in _OF_SUBSTATES and self.words.key(fact.path) not in self.words.state
            if undeclared or (root == "superstate" and not top):
                raise substate(fact.at)

    def operators(self, facts: Facts) -> dict[str, Operator]:
        """The actions whose operators pass these facts' tests against constants."""
        own = [fact for fact in facts.facts if fact.path[:1] == OPERATOR != fact.path and not fact.branch]
        key = Facts(own, [], {}).key()
        if key not in self._operators:
            known = self.words.operators.items()
            self._operators[key] = {name: x for name, x in known if all(self._options(f, x) for f in own)}
        return self._operators[key]

    def matches(self, facts: Facts, operator: Operator, outer: Bindings) -> Iterator[Match]:
        """Each way of giving the facts values, one for each of an attribute's, that may hold."""
        leaves = [fact for fact in facts.facts if not fact.branch and fact.path not in _LINKS]
        options = []
        for fact in leaves:
            options.append(self._options(fact, operator))
            if not options[-1]:
                return
        if any(fact.branch and not self._exists(fact) for fact in facts.facts):
            return
        self._count(math.prod(map(len, options)), leaves)
        for values in itertools.product(*options):
            bindings = dict(outer)
            for fact, value in zip(leaves, values, strict=True):
                for variable in variables(fact.tests):
                    bindings.setdefault(variable, value)
            pairs = zip(leaves, values, strict=True)
            truths = [self._test(value, test, bindings) for fact, value in pairs for test in fact.tests]
            for block in facts.negated if False not in truths else ():
                truths.append(negation(either([x.truth for x in self.matches(block, operator, bindings)])))
            truth = every(truths)
            if truth is not False:
                yield Match(bindings, truth)

    def _exists(self, branch: Fact) -> bool:
        if branch.path in _LINKS or branch.path[0] == "operator":
            return True
        start = self.words.key(branch.path)
        return any(name.startswith(start) for name in self.words.state)

    def _options(self, fact: Fact, operator: Operator) -> list[Thing]:
        if fact.path[0] == "operator":
            values = operator.get(self.words.key(fact.path[1:]), [])
        else:
            values = self.words.state.get(self.words.key(fact.path), [])
        for test in fact.tests if values and not isinstance(values[0], Input) else ():
            if not test.values or test.values[0].kind != "variable":
                values = [value for value in values if self._test(value, test, {})]
        return values

    def _count(self, ways: int, facts: list[Fact]) -> None:
        self._tried += ways - 1
        if self._tried > MAX_SOAR_MATCHES:
            message = f"the productions match the vocabulary in more than {MAX_SOAR_MATCHES:,} ways"
            hint = "test fewer attributes that have several values"
            self.report.abandon("E604", message, facts[0].at if facts else None, hint)

    def _test(self, value: Thing, test: Test, bindings: Bindings) -> Truth:
        if test.relation == "<<":
            return either([self.words.compare(value, "=", constant(token), token) for token in test.values])
        other = thing(test.values[0], bindings)
        if other is value and test.relation == "=":
            return True
        return self.words.compare(value, test.relation, other, test.values[0])


def thing(token: Token, bindings: Bindings) -> Thing:
    if token.kind != "variable":
        return constant(token)
    if token.text not in bindings:
        hint = f"give it one first, as in `^attribute {token.text}`"
        raise Fault("E601", f"`{token.text}` has no value", token, hint)
    return bindings[token.text]
