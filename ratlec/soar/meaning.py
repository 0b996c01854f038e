"""Tells what kind of production each one is, by its actions, and what it comes to."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

from ratle_ir import logic
from ratlec.report import Fault
from ratlec.soar.facts import OPERATOR, Facts, Path, flatten, variables
from ratlec.soar.matching import Match, Matcher, thing
from ratlec.soar.parser import Make, Production
from ratlec.soar.script import Token
from ratlec.soar.words import Truth, condition, constant, either, every, not_a_number, plain

_REWARD, _REWARD_VALUE = ("reward-link", "reward"), ("reward-link", "reward", "value")
_FLAGS = {
    ":template": ("templates cannot be read", "list the values with `gp`"),
    ":chunk": ("chunks cannot be read", "remove this flag, if the rule tests only the top state"),
}
_HARMLESS_FLAGS = (":default", ":i-support", ":o-support", ":interrupt", ":monitor")


@dataclass(slots=True)
class Meaning:
    """A rule's `body`; or the condition under which each action is `proposed`; or why it is `skipped`.

    With none of these, the production can never match. Soar keeps one of those with the same `key`.
    """

    body: tuple[logic.Statement, ...] = ()
    proposed: dict[str, Truth] = field(default_factory=dict)
    skipped: str = ""
    key: Hashable = None


def meaning_of(production: Production, matcher: Matcher) -> Meaning | None:
    """None if there are errors, and they are in the report."""
    for flag in production.flags:
        if flag.kind != "string" and flag.text not in _HARMLESS_FLAGS:
            message, hint = _FLAGS.get(flag.text, (f"there is no flag `{flag.text}`", "remove it"))
            raise Fault("E603", message, flag, hint)
    if _applies(production):
        return Meaning(skipped="it applies an operator")
    return _Reader(production, flatten(production), matcher).read()


def _applies(production: Production) -> bool:
    """Whether it acts on the top state's selected operator, and makes neither preferences nor rewards."""
    states = {(state.kind, state.text) for state in production.states}
    own = [x for x in production.conditions.patterns if ("state", x.owner.text) in states]
    above = (x for x in own if x.path[0].text == "superstate")
    made = {step.text for make in production.makes for step in make.path}
    return (
        len(states) == 1
        and any(x.path[0].text == "operator" and not x.proposed for x in own)
        and all([value.text for test in x.tests for value in test.values] == ["nil"] for x in above)
        and "operator" not in made
        and not ("reward" in made and "value" in made)
    )


class _Reader:
    def __init__(self, production: Production, facts: Facts, matcher: Matcher) -> None:
        self.production, self.facts, self.matcher, self.words = production, facts, matcher, matcher.words

    def read(self) -> Meaning | None:
        self.matcher.refuse_substates(self.facts)
        makes = self._located()
        kinds = {path[0] if path else "" for path, _ in makes}
        if not kinds & {"operator", "reward-link"}:
            return self._elaboration(makes)
        for fact in self.facts.everywhere():
            if fact.path[0] == "operator" and (not fact.proposed or "reward-link" in kinds):
                hint = "rules see the observation: have the environment show what was done"
                raise Fault("E603", "this rule cannot test the selected operator", fact.at, hint)
        for fact in (x for block in self.facts.negated for x in block.everywhere() if x.path == OPERATOR):
            raise _refusal(fact.at, "rules cannot test which others are proposed", "test the inputs instead")
        if "reward-link" in kinds and self._relays_reward(makes):
            return Meaning(skipped="it passes on the environment's reward")
        if not self.matcher.check(self.facts):
            return None
        for path, make in makes:
            if path[:1] != (("reward-link",) if "reward-link" in kinds else OPERATOR):
                raise _refusal(
                    make.path[0], "this rule does two jobs", "move this action to a rule of its own"
                )
        for flag in self.production.flags:
            if flag.text == ":o-support":
                raise _refusal(flag, "what this rule makes would outlast its conditions", "remove this flag")
        if "reward-link" in kinds:
            return self._reward(makes)
        return self._preference() if OPERATOR in self.facts.identifiers.values() else self._proposal(makes)

    def _located(self) -> list[tuple[Path, Make]]:
        """Each action with its path from the state, through the identifiers that others create."""
        paths, under = dict(self.facts.identifiers), defaultdict(list)
        for make in self.production.makes:
            under[make.owner.text].append(make)
        located, reached = [], list(paths)
        for owner in reached:
            for make in under.pop(owner, ()):
                path = (*paths[owner][:100], *[str(step.value) for step in make.path])
                located.append((path, make))
                if make.value.kind == "variable" and make.value.text not in paths:
                    paths[make.value.text] = path
                    reached.append(make.value.text)
        for make, *_ in under.values():
            message = f"nothing leads from the state to `{make.owner.text}`"
            raise Fault("E601", message, make.owner, "make it the value of some attribute")
        return located

    def _elaboration(self, makes: list[tuple[Path, Make]]) -> Meaning:
        owners = {make.owner.text for _, make in makes}
        for path, make in makes:
            given = path[:2] == ("io", "output-link") or self.words.key(path) in self.words.state
            if not given and make.value.text not in owners:
                message = f"rules cannot add `{'.'.join(path)}` to the state"
                raise _refusal(make.path[0], message, "declare it in the vocabulary, as a derived INPUT")
        return Meaning(skipped="what it makes is given" if makes else "it only calls functions")

    def _relays_reward(self, makes: list[tuple[Path, Make]]) -> bool:
        relayed = [
            variables(fact.tests)
            for fact in self.facts.facts
            if self.words.key(fact.path) == "reward" and "reward" not in self.words.state
        ]
        return [[make.value.text] for path, make in makes if path == _REWARD_VALUE] == relayed != []

    def _once(self, matches: list[Match]) -> list[Match]:
        """Soar counts a rule once for each match, so several are allowed only if they exclude each other."""
        if len(matches) > 1 and not _exclusive([match.truth for match in matches]):
            message = f"this rule matches in {len(matches)} ways at once, and Soar would count each"
            raise _refusal(self.production.name, message, "test one value of each attribute that has several")
        return matches

    def _reward(self, makes: list[tuple[Path, Make]]) -> Meaning:
        values = {(x.owner.text, x.value.text): x.value for path, x in makes if path == _REWARD_VALUE}
        if not values or any(make.preference != "+" for _, make in makes):
            raise _refusal(makes[0][1].path[0], "this gives no reward", "write `(<link> ^reward.value 1)`")
        body = []
        for match in self._once(list(self.matcher.matches(self.facts, {}, {}))):
            amount = sum(_amount(token, match) for token in values.values())
            body.append(logic.If((logic.Branch(condition(match.truth), (logic.Reward(amount),)),)))
        return Meaning(tuple(body), key=(self.facts.key(), *(token.text for token in values.values())))

    def _preference(self) -> Meaning:
        make, *others = self.production.makes
        if self.facts.identifiers.get(make.value.text) != OPERATOR or make.path[0].text != "operator":
            raise _refusal(make.path[0], "rules cannot add to an operator", "give it with `ACTION ... WITH`")
        if not others and make.preference == "=" and make.referent is None:
            return Meaning(skipped="all actions are indifferent already")
        value = None if make.preference in "-~" else self._value(make)
        if others or self.production.calls:
            at = others[0].value if others else self.production.calls[0]
            raise _refusal(at, "with a second action, this is no RL rule", "move it to a rule of its own")
        groups: dict[Truth, list[str]] = defaultdict(list)
        for action, operator in self.matcher.operators(self.facts).items():
            matches = list(self.matcher.matches(self.facts, operator, {}))
            if matches:
                counted = matches if value is None else self._once(matches)
                groups[either([match.truth for match in counted])].append(action)
        body = []
        for truth, actions in groups.items():
            conclusion = logic.Never(tuple(actions)) if value is None else logic.Value(tuple(actions), value)
            body.append(logic.If((logic.Branch(condition(truth), (conclusion,)),)))
        return Meaning(tuple(body), key=(self.facts.key(), make.preference))

    def _value(self, make: Make) -> float:
        if make.preference != "=" or make.referent is None:
            raise _symbolic(make)
        if make.referent.kind in ("variable", "("):
            raise _refusal(make.referent, "an RL rule's value is a constant", "write a number, or use `gp`")
        value = constant(make.referent)
        if isinstance(value, str):
            raise not_a_number(make.referent, f"`{make.referent.text}` is not a number")
        return value

    def _proposal(self, makes: list[tuple[Path, Make]]) -> Meaning:
        offers = [make for path, make in makes if path == OPERATOR]
        for make in offers:
            if make.referent and make.preference == "=":
                hint = "give the value in an RL rule, which tests `^operator <o> +`"
                raise _refusal(make.referent, "a proposal's own value is never learned", hint)
            if make.preference not in "+=":
                raise _symbolic(make)
        if len({make.value.text for make in offers}) != 1:
            raise _refusal(makes[-1][1].value, "a proposal offers one operator", "write a rule for each")
        attributes = {plain("".join(path[1:])): make.value for path, make in makes if path != OPERATOR}
        proposed: dict[str, list[Truth]] = defaultdict(list)
        matches = list(self.matcher.matches(self.facts, {}, {}))
        for match in matches:
            offered = self._offered(attributes, match)
            if not offered:
                known = ", ".join(list(self.words.operators)[:20])
                hint = f"the actions are {known}; `ACTION ... WITH` gives each one's operator"
                raise Fault("E602", "no action has the operator that this proposes", offers[0].value, hint)
            for action, truth in offered.items():
                proposed[action].append(every([match.truth, truth]))
        return Meaning(proposed={action: either(truths) for action, truths in proposed.items()})

    def _offered(self, attributes: dict[str, Token], match: Match) -> dict[str, Truth]:
        """The actions whose operators have these attributes; one copied from an input makes a condition."""
        offered: dict[str, Truth] = {}
        for action, operator in self.words.operators.items():
            if operator.keys() <= attributes.keys():
                pairs = [(values[0], attributes[name]) for name, values in operator.items()]
                tests = [self.words.compare(x, "=", thing(at, match.bindings), at) for x, at in pairs]
                if (truth := every(tests)) is not False:
                    offered[action] = truth
        return offered


def _amount(token: Token, match: Match) -> float:
    amount = None if token.kind == "(" else thing(token, match.bindings)
    if isinstance(amount, str):
        raise not_a_number(token, f"`{token.text}` is not a number")
    if not isinstance(amount, float):
        raise _refusal(token, "a reward's value is a constant", "write a rule for each value, as `gp` does")
    return amount


def _exclusive(truths: list[Truth]) -> bool:
    """Whether each condition wants a different value of the same input."""
    wanted: dict[str, set[str | float]] = defaultdict(set)
    for truth in truths:
        parts = truth.parts if isinstance(truth, logic.And) else (truth,)
        equal: dict[str, str | float] = {x.input: x.value for x in parts if isinstance(x, logic.Is)}
        for part in parts:
            if isinstance(part, logic.Compare) and part.relation == "=" and len(part.coefficients) == 1:
                equal[part.coefficients[0][0]] = part.value
        for name, value in equal.items():
            wanted[name].add(value)
    return any(len(values) == len(truths) for values in wanted.values())


def _symbolic(make: Make) -> Fault:
    hint = "give it a number, as in `= 1.0`, or reject it with `-`"
    return _refusal(make.value, f"the preference `{make.preference}` has no value to learn", hint)


def _refusal(at: Token, message: str, hint: str) -> Fault:
    return Fault("E603", message, at, hint)
