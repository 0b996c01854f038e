"""The back end, which every front end shares: from rules' bodies to a delta's units and links."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ratle_ir import Delta, RatleError, Rule, fold, verify
from ratle_ir.collector import collector_paused
from ratle_ir.logic import Holds, Infer, Remember
from ratle_ir.verify_rules import parts_of, verify_bodies
from ratlec.digest import digest, hashed
from ratlec.limits import MAX_COPIES
from ratlec.lower.bands import bands
from ratlec.lower.circuit import Circuit, Gate
from ratlec.lower.copies import Copies, find_copies
from ratlec.lower.optimize import simplify
from ratlec.lower.rules import lower_rules
from ratlec.lower.weights import Network
from ratlec.printer import Printer


def identify(rule: Rule) -> Rule:
    """The rule with the digest, id and text that its body gives. An exact rule keeps its text."""
    name = "" if rule.id.startswith("#") else rule.id
    found = digest(rule.body, rule.strength, rule.exact)
    text = rule.text if rule.exact else Printer().rule(name, rule.strength, rule.body)
    return replace(rule, id=name or f"#{found}", digest=found, text=text)


@dataclass(frozen=True)
class _Unweighted:
    """Rules as a circuit, with its `gates` in order. `header` is the rest of their delta."""

    header: Delta
    rules: list[Rule]
    circuit: Circuit
    gates: list[Gate]

    def delta(self) -> Delta:
        """Give the circuit its weights. That adds sharpening gates to it, so it is the last thing to do."""
        network = Network(self.circuit, self.gates, self.rules)
        parts: dict[str, Sequence[object]] = {
            "rules": self.rules,
            "units": network.units,
            "links": network.links,
            "terms": network.terms,
        }
        return self.header.model_copy(update={key: tuple(part) for key, part in parts.items()})


@dataclass(frozen=True)
class Lowered(_Unweighted):
    """A gate for each part of each rule. `cycles` and `copies` say what keeps it from being a network."""

    cycles: list[list[str]]
    copies: Copies


@dataclass(frozen=True)
class Optimized(_Unweighted):
    """The same logic in fewer gates."""


def lower(
    header: Delta, rules: Sequence[Rule], earlier: Collection[str], undefined: Sequence[str] = ()
) -> Lowered:
    """The `rules` must be identified. Their digests come to cover their bands, and what NEVER copies."""
    rules, circuit = list(rules), lower_rules(rules, header, earlier, undefined)
    cycles: list[list[Gate]] = []
    gates = circuit.gates(cycles)
    copies = find_copies(circuit, gates)
    for index, copied in copies.digests.items():
        rule, whole = rules[index], hashed(rules[index].digest + copied)
        rules[index] = replace(rule, id=f"#{whole}" if rule.id.startswith("#") else rule.id, digest=whole)
    for index, cuts in bands(circuit).items() if not all(rule.exact for rule in rules) else ():
        if cuts and not rules[index].exact:  # The id stays, so that an unnamed rule is replaced too.
            rules[index] = replace(rules[index], digest=hashed(rules[index].digest + cuts))
    terms = ([gate.label for gate in cycle if gate.kind == "term"] for cycle in cycles)
    return Lowered(header, rules, circuit, gates, list(filter(None, terms)), copies)


def optimized(lowered: Lowered) -> Optimized:
    circuit = simplify(lowered.circuit, lowered.gates)
    return Optimized(lowered.header, lowered.rules, circuit, circuit.gates())


def earlier_terms(delta: Delta) -> set[str]:
    """The terms, by folded name, that the delta reads from earlier advice."""
    return {fold(link.source[5:]) for link in delta.links if link.source.startswith("term:")}


def with_terms_of(delta: Delta, earlier: Iterable[Rule]) -> Delta:
    """The delta on its own, with the earlier rules' definitions of terms but none of their advice.

    An earlier rule that this vocabulary has no words for is left out. The delta's own rules come first.
    """
    if not earlier_terms(delta):
        return delta
    gone, rules = {*map(fold, delta.forgets), *(fold(rule.id) for rule in delta.rules)}, []
    for rule in earlier:
        if fold(rule.id) not in gone and any(isinstance(x, Infer | Remember) for x in parts_of(rule.body)):
            with suppress(RatleError):
                verify_bodies(delta.model_copy(update={"rules": (rule,)}))
                rules.append(rule)
    lowered = lower(delta, [*delta.rules, *rules], ())
    if lowered.cycles:
        return delta
    lowered.circuit.outputs[:] = [
        output for output in lowered.circuit.outputs if output.rule < len(delta.rules)
    ]
    return lowered.delta()


def undefined_terms(delta: Delta) -> list[str]:
    """The delta's own terms that its rules still read but no longer define. They are false."""
    parts = [part for rule in delta.rules for part in parts_of(rule.body)] if delta.terms else []
    read = {fold(part.term) for part in parts if isinstance(part, Holds)} - earlier_terms(delta)
    read -= {fold(part.term) for part in parts if isinstance(part, Infer | Remember)}
    return [term.name for term in delta.terms if fold(term.name) in read]


@collector_paused()
def rebuild(delta: Delta, optimize: bool = True) -> Delta:
    """Make digests, texts, units, links and terms anew from the rules' bodies, and keep the rest.

    A rule whose id is empty or starts with `#` gets the id that its digest gives. Two such rules that
    say the same become one.
    """
    verify_bodies(delta)
    rules: dict[str | int, Rule] = {}
    for at, rule in enumerate(map(identify, delta.rules)):
        rules.setdefault(rule.id if rule.id.startswith("#") else at, rule)
    lowered = lower(delta, list(rules.values()), earlier_terms(delta), undefined_terms(delta))
    if lowered.cycles:
        raise RatleError(f"the term `{lowered.cycles[0][0]}` is inferred from itself")
    if lowered.copies.earlier:
        raise RatleError(
            f"NEVER cannot read `{min(lowered.copies.earlier.values())}`, a term of earlier advice"
        )
    if lowered.copies.excess is not None:
        raise RatleError(f"NEVER rules copy more than {MAX_COPIES:,} units from terms")
    rebuilt = (optimized(lowered) if optimize else lowered).delta()
    verify(rebuilt, bodies=False)
    return rebuilt
