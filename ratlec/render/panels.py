"""Which links go in which rule's panel, and the unconnected parts that a panel falls into."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ratle_ir import Delta, Link
from ratlec.render.links import DrawnLinks

#: How far an added link must be able to move its target's total before it is drawn: about half of what
#: takes a comparison across its band, and a quarter of a rule's own link to an action.
MATTERS_TO_UNIT = 2.0
MATTERS_TO_OUTPUT = 0.5


def unit_of(end: str) -> str | None:
    """`unit:ID` for a unit or for its value one step ago; None for any other end of a link."""
    kind, _, name = end.partition(":")
    return f"unit:{name}" if kind in ("unit", "previous") else None


class Network:
    """A delta, indexed for drawing. Links are known by their positions in `links`."""

    def __init__(self, delta: Delta) -> None:
        drawn = DrawnLinks(delta)
        self.links, self.conclusions, self.first_stand_in = drawn.links, drawn.conclusions, len(delta.units)
        self.delta = delta.model_copy(update={"units": (*delta.units, *drawn.stand_ins)})
        self.units = {unit.id: at for at, unit in enumerate(self.delta.units)}
        self.inputs = {entry.name: at for at, entry in enumerate(delta.inputs)}
        self.actions = {action.name: at for at, action in enumerate(delta.actions)}
        self.controls = {control.name: at for at, control in enumerate(delta.controls)}
        self.parameters = {item.name: item for item in delta.parameters}
        self.terms = {term.unit: term.name for term in delta.terms}
        self._rules = {rule.id: at for at, rule in enumerate(delta.rules)}

    def reach(self, link: Link) -> float:
        """How far the link moves its target's total as its source crosses its usual range."""
        kind, _, name = link.source.partition(":")
        if kind != "input":
            return abs(link.weight)
        entry = self.delta.inputs[self.inputs[name]]
        return abs(link.weight) * (entry.high - entry.low)

    def matters(self, link: Link) -> bool:
        return self.reach(link) >= (MATTERS_TO_UNIT if unit_of(link.target) else MATTERS_TO_OUTPUT)

    def panels(self) -> dict[int | None, list[int]]:
        """The links of each rule, by its position; under None, those of no rule."""
        panels: dict[int | None, list[int]] = defaultdict(list)
        homes: dict[str, set[int | None]] = defaultdict(set)
        links = list(enumerate(self.links))
        for at, link in links:
            if not link.added:
                for rule in self._owners(link.rules):
                    panels[rule].append(at)
                    homes[link.target].add(rule)
        for at, link in links:
            if link.added and self.matters(link):
                unit = unit_of(link.target) or unit_of(link.source) or ""
                own = self.delta.units[self.units[unit[5:]]].rules if unit else ()
                for rule in homes.get(unit) or self._owners(own):
                    panels[rule].append(at)
        return panels

    def _owners(self, rules: Iterable[str]) -> set[int | None]:
        owners: set[int | None] = {self._rules[rule] for rule in rules if rule in self._rules}
        return owners or {None}

    def parts(self, panel: list[int]) -> list[list[int]]:
        """Groups of links that share no unit. Inputs and actions are drawn again in each."""
        ends = {at: self._units_at(at) for at in panel}
        touching: dict[str, list[int]] = defaultdict(list)
        for at, units in ends.items():
            for unit in units:
                touching[unit].append(at)
        parts, placed = [], set()
        for first in panel:
            if first in placed:
                continue
            part = [first]
            placed.add(first)
            for at in part:
                for unit in ends[at]:
                    found = [other for other in touching.pop(unit, ()) if other not in placed]
                    placed.update(found)
                    part += found
            parts.append(sorted(part))
        return parts

    def branches(self, part: list[int]) -> Iterator[list[int]]:
        """A part as overlapping branches: a concluding unit, all that feeds it, and their conclusions."""
        incoming: dict[str, list[int]] = defaultdict(list)
        links = self.links
        for at in part:
            incoming[links[at].target].append(at)
        read = {unit_of(links[at].source) for at in part}
        conclusions: dict[str, list[int]] = defaultdict(list)
        for at in part:
            if links[at].target not in read:
                conclusions[self._hub(links[at].target) or links[at].source].append(at)
        if not conclusions:  # a loop of state units that nothing reads
            yield part
        for first in list(conclusions):
            branch = conclusions.pop(first, [])
            seen: set[str] = set()
            for at in branch:
                if (unit := unit_of(links[at].source)) and unit not in seen:
                    seen.add(unit)
                    branch += incoming.get(unit, []) + conclusions.pop(unit, [])
            if branch:
                yield sorted(branch)

    def _hub(self, end: str) -> str | None:
        """The end, if all its links belong in one figure."""
        return end if end in self.conclusions else unit_of(end)

    def _units_at(self, at: int) -> set[str]:
        """What ties a link to others: its units, or its target if it has none."""
        link = self.links[at]
        return {unit for end in (link.source, link.target) if (unit := self._hub(end))} or {link.target}
