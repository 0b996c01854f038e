"""A delta's links as they are drawn: with what expressions read, and with a computed index as one link."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ratle_ir import Delta, Link, Unit
from ratle_ir.expressions import Call, Expression, references
from ratlec.expression_printer import as_value


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading(Link):
    """An expression reads an input or a parameter. It has no weight."""

    weight: float = 0.0


@dataclass(frozen=True)
class Conclusion:
    """The node of a SET, of a NEVER on a number, or of an indexed action. It stands for these links."""

    text: str
    links: tuple[Link, ...]


class DrawnLinks:
    """`conclusions` are by their ends, `conclusion:N`.

    A computed index has units for each of its values. One of the `stand_ins` is drawn for them all.
    """

    def __init__(self, delta: Delta) -> None:
        self.conclusions: dict[str, Conclusion] = {}
        self.stand_ins: list[Unit] = []
        self._units = {f"unit:{unit.id}": unit for unit in delta.units}
        self._into: dict[str, list[Link]] = defaultdict(list)
        given = [link for link in delta.links if not link.added]
        for link in given:
            self._into[link.target].append(link)
        self._readers = Counter(link.source.replace("previous:", "unit:", 1) for link in given)
        families = {id(link): family for family in self._families(given) for link in family}
        hidden = {link.source for link in given if id(link) in families}
        self.links: list[Link] = []
        for link in delta.links:
            if (family := families.get(id(link))) is not None:
                self.links += self._indexed(family) if link is family[0] else []
            elif link.value is not None:
                self.links += self._concluded([link], link.source, link.target.partition(":")[2])
            elif link.added or link.target not in hidden:
                self.links.append(link)
        self.links += self._readings()

    def _indices(self, source: str) -> list[tuple[str, Expression, float]]:
        """The tests `index = number` that a source is, or is an AND of."""
        unit = self._units.get(source)
        parts = [link.source for link in self._into[source]] if unit and unit.kind == "and" else [source]
        return [(part, *found) for part in parts if (found := _index(self._units.get(part)))]

    def _families(self, links: list[Link]) -> Iterator[list[Link]]:
        """The links of each conclusion such as `Send[ARGMIN(Queue)]`: one for each element."""
        families = defaultdict(list)
        for link in (link for link in links if link.target.endswith("]")):
            indices, (array, _, element) = self._indices(link.source), link.target.partition("[")
            tests = {test for test, _, _ in indices}
            own = link.source in tests or self._readers[link.source] == 1
            if own and element == ", ".join(f"{number:.0f}" for _, _, number in indices) + "]":
                others = tuple(x.source for x in self._into[link.source] if x.source not in tests)
                alike = array, link.rules, link.value, link.relation, others, *(x for _, x, _ in indices)
                families[alike].append(link)
        return (family for family in families.values() if len(family) > 1)

    def _indexed(self, family: list[Link]) -> list[Link]:
        """The links of its first element, through units that are named for the index itself."""
        first = family[0]
        indices = {test: as_value(index) for test, index, _ in self._indices(first.source)}
        labels = {first.source: "for the element that is picked"} | indices
        ends = {end: self._stand_in(end, label, first) for end, label in labels.items()}
        inner = [
            replace(x, source=ends.get(x.source, x.source), target=ends[first.source], rules=first.rules)
            for x in self._into[first.source]
        ]
        array = first.target.partition(":")[2].partition("[")[0]
        return inner + self._concluded(family, ends[first.source], f"{array}[{', '.join(indices.values())}]")

    def _stand_in(self, end: str, label: str, link: Link) -> str:
        name = f"\0{len(self.stand_ins)}"  # No delta has such an id.
        self.stand_ins.append(replace(self._units[end], id=name, label=label, rules=link.rules))
        self._units[f"unit:{name}"] = self.stand_ins[-1]
        return f"unit:{name}"

    def _concluded(self, links: list[Link], source: str, name: str) -> list[Link]:
        first, end = links[0], f"conclusion:{len(self.conclusions)}"
        keyword = {"set": "SET ", "limit": "NEVER ", "forbid": "NEVER "}.get(
            first.target.partition(":")[0], ""
        )
        value = "" if first.value is None else f" {first.relation or '='} {as_value(first.value)}"
        self.conclusions[end] = Conclusion(keyword + name + value, tuple(links))
        read = [] if first.value is None else references(first.value)
        readings = (Reading(source=x, target=end, rules=first.rules) for x in read)
        return [replace(first, source=source, target=end), *readings]

    def _readings(self) -> list[Reading]:
        """Into each unit that has a test, for the rules that draw it."""
        drawn: dict[str, dict[str, None]] = defaultdict(dict)
        for link in self.links:
            for end in (link.source.replace("previous:", "unit:", 1), link.target):
                drawn[end].update(dict.fromkeys(link.rules))
        return [
            Reading(source=source, target=end, rules=tuple(x for x in unit.rules if x in drawn[end]))
            for end, unit in self._units.items()
            if unit.test is not None and end in drawn
            for source in references(unit.test)
        ]


def _index(unit: Unit | None) -> tuple[Expression, float] | None:
    if unit and unit.frozen and isinstance(test := unit.test, Call) and test.operator == "=":
        index, number = test.arguments
        return (index, number) if isinstance(number, float) else None
    return None
