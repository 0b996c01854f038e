"""An agent's advice while it is being linked: units and links that can be added and withdrawn."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from ratle.advice.order import CycleError, in_order
from ratle_ir import Delta, DeltaError, Link, Term, Unit, fold

#: Ids of the linker's own units start with these: OR(old, new), and a term with no definition left.
JOIN, EMPTY = "or", "false"
#: Keeps a join within 0.01 of 0 or 1 when its two sources are, as the compiler's terms do.
JOIN_WEIGHT = math.log(0.99 / 0.01) / (0.5 - 0.02)


class Graph:
    """Units by reference (`unit:ID`), and links by serial number.

    The links that it starts with are numbered by their position, so that weights can follow them.
    """

    def __init__(self, advice: Delta) -> None:
        self.units = {f"unit:{unit.id}": unit for unit in advice.units}
        self.links = dict(enumerate(advice.links))
        self.terms = {term.name: f"unit:{term.unit}" for term in advice.terms}
        self._serials = itertools.count(len(self.links))
        numbers = (int(unit.id.rpartition("_")[2]) for unit in advice.units)
        self._numbers = itertools.count(max(numbers, default=0) + 1)

    def add_unit(self, unit: Unit, prefix: str = "u") -> str:
        unit = replace(unit, id=f"{prefix}_{next(self._numbers)}")
        self.units[f"unit:{unit.id}"] = unit
        return f"unit:{unit.id}"

    def add_link(self, link: Link) -> None:
        self.links[next(self._serials)] = link

    def withdraw(self, rules: set[str]) -> None:
        """Remove what serves only these rules. Readers of a term that they alone defined see false."""
        for reference, unit in list(self.units.items()):
            if not rules.isdisjoint(unit.rules):
                self.units[reference] = replace(unit, rules=_without(unit.rules, rules))
                if not self.units[reference].rules:
                    del self.units[reference]
        for serial, link in list(self.links.items()):
            if not rules.isdisjoint(link.rules):
                self.links[serial] = replace(link, rules=_without(link.rules, rules))
                if not self.links[serial].rules:
                    del self.links[serial]
        self._bypass_joins()
        self._empty_terms()
        self.links = {
            serial: link
            for serial, link in self.links.items()
            if self._exists(link.source) and self._exists(link.target)
        }

    def drop_added_links_from(self, sources: set[str]) -> None:
        self.links = {serial: x for serial, x in self.links.items() if not (x.added and x.source in sources)}

    def _exists(self, reference: str) -> bool:
        kind, _, name = reference.partition(":")
        return kind not in ("unit", "previous") or f"unit:{name}" in self.units

    def _bypass_joins(self) -> None:
        sources: dict[str, list[str]] = defaultdict(list)
        for link in self.links.values():
            if link.target.startswith(f"unit:{JOIN}_"):
                sources[link.target].append(link.source)
        moves: dict[str, str] = {}
        for join in list(self.units):
            if len(sources.get(join, ())) == 1:
                moves[join] = moves.get(sources[join][0], sources[join][0])
                del self.units[join]
        self._repoint(moves)

    def _empty_terms(self) -> None:
        readers: dict[str, dict[str, None]] = defaultdict(dict)
        for link in self.links.values():
            readers[link.source.replace("previous:", "unit:", 1)].update(dict.fromkeys(link.rules))
        moves = {}
        for name, reference in list(self.terms.items()):
            if reference in self.units and not reference.startswith(f"unit:{EMPTY}_"):
                continue
            self.units.pop(reference, None)
            if readers[reference]:
                moves[reference] = self.add_empty(name, tuple(readers[reference]))
            else:
                del self.terms[name]
        self._repoint(moves)

    def add_empty(self, term: str, readers: tuple[str, ...]) -> str:
        unit = Unit(
            id="", kind="constant", activation="step", bias=-1.0, frozen=True, label=term, rules=readers
        )
        return self.add_unit(unit, EMPTY)

    def define(self, definitions: dict[str, str]) -> None:
        """Make each term the OR of what it was and of a new unit, for everything that reads it."""
        moves, joins = {}, []
        for name, new in definitions.items():
            old = self.terms.setdefault(name, new)
            if old.startswith(f"unit:{EMPTY}_"):
                moves[old] = new
                del self.units[old]
            elif old != new:
                rules = (*self.units[old].rules, *self.units[new].rules)
                join = Unit(id="", kind="or", activation="sigmoid", bias=-JOIN_WEIGHT / 2, frozen=True)
                moves[old] = moves[new] = self.add_unit(replace(join, label=name, rules=rules), JOIN)
                joins += [(old, moves[old]), (new, moves[old])]
        self._repoint(moves)
        for source, target in joins:
            self.add_link(
                Link(source=source, target=target, weight=JOIN_WEIGHT, rules=self.units[source].rules)
            )

    def resolve_terms(self) -> None:
        """Point each `term:` source at the term's unit."""
        known = {fold(name): reference for name, reference in self.terms.items()}
        for serial, link in self.links.items():
            if link.source.startswith("term:"):
                name = link.source.removeprefix("term:")
                if fold(name) not in known:
                    raise DeltaError(
                        f"the agent has no term `{name}`: first apply the advice that defines it"
                    )
                self.links[serial] = replace(link, source=known[fold(name)])

    def _repoint(self, moves: dict[str, str]) -> None:
        moves = with_previous(moves)
        self.terms = {name: moves.get(reference, reference) for name, reference in self.terms.items()}
        for serial, link in self.links.items():
            if link.source in moves:
                self.links[serial] = replace(link, source=moves[link.source])

    def sort(self) -> None:
        """Put the units in evaluation order, dropping any near-zero link that would then run backward."""
        reads: dict[str, list[str]] = {reference: [] for reference in self.units}
        for link in self.links.values():
            if not link.added and link.source in reads and link.target in reads:
                reads[link.target].append(link.source)
        try:
            order = {reference: at for at, reference in enumerate(in_order(reads))}
        except CycleError as cycle:
            terms = ", ".join(f"`{name}`" for name, unit in self.terms.items() if unit in cycle.members)
            raise DeltaError(
                f"with the agent's earlier advice, this would infer a term from itself: {terms}. "
                "Use REMEMBER for a term that should depend on its own past"
            ) from None
        self.units = {reference: self.units[reference] for reference in order}
        self.links = {
            serial: link
            for serial, link in self.links.items()
            if order.get(link.source, -1) < order.get(link.target, len(order))
        }

    def defined_terms(self) -> tuple[Term, ...]:
        return tuple(Term(name=name, unit=self.units[unit].id) for name, unit in self.terms.items())


def with_previous(moves: dict[str, str]) -> dict[str, str]:
    """These moves from one `unit:` reference to another, and the same for their `previous:` values."""
    return moves | {f"previous:{old[5:]}": f"previous:{new[5:]}" for old, new in moves.items()}


def _without(rules: Iterable[str], gone: set[str]) -> tuple[str, ...]:
    return tuple(rule for rule in rules if rule not in gone)
