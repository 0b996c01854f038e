"""Each rule's own links: to actions and SET, to masks and the reward, and into the terms that it defines."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ratle.advice.graph import JOIN
from ratle.training.history import Arrival
from ratle_ir import ADVICE_WEIGHT, Delta, Link, Rule, logic
from ratle_ir.verify_rules import parts_of

#: Links at STRENGTH 1: those of PREFER, and those of the other conclusions.
PREFERENCE, ADVICE = ADVICE_WEIGHT / 2, ADVICE_WEIGHT


@dataclass
class Parts:
    rule: Rule
    actions: list[Link] = field(default_factory=list)
    outputs: list[Link] = field(default_factory=list)
    terms: list[Link] = field(default_factory=list)

    @property
    def sources(self) -> list[str]:
        """The rule fires where any of these is on."""
        return list(dict.fromkeys(link.source for link in (*self.actions, *self.outputs, *self.terms)))

    @property
    def bans(self) -> list[Link]:
        return [link for link in self.outputs if is_ban(link)]

    @property
    def is_valued(self) -> bool:
        """Whether it is a Soar rule with a numeric preference."""
        return self.rule.exact and any(isinstance(node, logic.Value) for node in parts_of(self.rule.body))

    def is_preference(self, link: Link) -> bool:
        """Whether a link comes from PREFER, which says nothing of the actions that it leaves out."""
        written = bool(self.rule.body) and not self.rule.exact
        return written and abs(link.weight) == abs(PREFERENCE * self.rule.strength)


def is_advice(link: Link) -> bool:
    """Whether a link bears on which action is favoured: a named one, or through SET a number."""
    return link.target.startswith(("action:", "set:"))


def is_ban(link: Link) -> bool:
    """Whether a link comes from NEVER."""
    return link.target.startswith(("forbid:", "limit:"))


def _term_units(advice: Delta) -> set[str]:
    """The units that define terms."""
    joins = {f"unit:{unit.id}" for unit in advice.units if unit.id.startswith(f"{JOIN}_")}
    terms = {f"unit:{term.unit}" for term in advice.terms}
    return terms.union(link.source for link in advice.links if link.target in joins) - joins


def rule_parts(advice: Delta) -> list[Parts]:
    parts, terms = {rule.id: Parts(rule) for rule in advice.rules}, _term_units(advice)
    for link in advice.links:
        kind = link.target.partition(":")[0]
        if not link.added and (kind != "unit" or link.target in terms):
            for part in (parts[rule] for rule in link.rules):
                {"action": part.actions, "set": part.actions, "unit": part.terms}.get(
                    kind, part.outputs
                ).append(link)
    return list(parts.values())


def by_statement(parts: Sequence[Parts], arrivals: Sequence[Arrival] = ()) -> list[list[Parts]]:
    """The rules that a FOREACH made of one statement, together: they arrived at once, from one place."""
    arrived = {rule: at for at, arrival in enumerate(arrivals) for rule in arrival.added}
    groups: dict[object, list[Parts]] = defaultdict(list)
    for own in parts:
        rule = own.rule
        groups[(arrived.get(rule.id), rule.places) if rule.places and not own.is_valued else rule.id].append(
            own
        )
    return list(groups.values())


def owners(advice: Delta) -> list[tuple[Link, tuple[str, ...]]]:
    """Every link to an action or from a SET, with the rules that it speaks for.

    A link that the linker added speaks for the rules that advise through its source, or else define it
    as a term. One from any other unit speaks for none: it is learning's own, like the layers.
    """
    links = [link for link in advice.links if is_advice(link)]
    speakers: dict[str, dict[str, None]] = defaultdict(dict)
    for link in links:
        if not link.added:
            speakers[link.source].update(dict.fromkeys(link.rules))
    terms = _term_units(advice)
    makers = {f"unit:{unit.id}": unit.rules for unit in advice.units if f"unit:{unit.id}" in terms}
    return [
        (link, tuple(speakers[link.source]) or makers.get(link.source, ()) if link.added else link.rules)
        for link in links
    ]


def title(rule: Rule) -> str:
    """A rule's name, or else where it stands."""
    if not rule.id.startswith("#"):
        return rule.id
    return f"{rule.places[0].file}:{rule.places[0].line}" if rule.places else rule.id[:9]


def joint_title(group: Sequence[Parts]) -> str:
    return spanning([title(group[0].rule), title(group[-1].rule)])


def spanning(names: Sequence[str]) -> str:
    return names[0] if names[0] == names[-1] else f"{names[0]} … {names[-1]}"
