"""One part of a panel as nodes and wires, with what would crowd it folded into bundles."""

from collections import defaultdict
from dataclasses import dataclass, field

from ratle_ir import Link
from ratlec.render.links import Reading
from ratlec.render.panels import Network, unit_of

#: Past these counts, a node's inputs, and then its weakest other sources, are bundled.
MAX_INPUTS = 3
MAX_SOURCES = 8
#: Once a figure has this many links, all further ones are bundled.
MAX_WIRES = 70
#: The most conclusions at the top of one figure.
MAX_TOPS = 16


@dataclass(frozen=True)
class Wire:
    """One link, or a bundle of links of one sign into one target."""

    source: str
    target: str
    links: tuple[Link, ...]


@dataclass
class Figure:
    """`nodes` are ends of links, such as `unit:u1`, and bundles, which are `bundle:N`."""

    nodes: dict[str, None] = field(default_factory=dict)
    wires: list[Wire] = field(default_factory=list)
    bundles: dict[str, Wire] = field(default_factory=dict)
    tops_left_out: bool = False

    def is_full(self) -> bool:
        return len(self.wires) >= MAX_WIRES

    def recurrences(self) -> list[tuple[str, str]]:
        """(unit, its value one step ago), where both are drawn."""
        copies = (node for node in self.nodes if node.startswith("previous:"))
        return [(unit, copy) for copy in copies if (unit := unit_of(copy) or "") in self.nodes]


def figure(network: Network, part: list[int]) -> Figure:
    """Work down from the conclusions, so that what is left out is the furthest from them."""
    incoming: dict[str, list[Link]] = defaultdict(list)
    for at in part:
        link = network.links[at]
        incoming[link.target].append(link)
    read = {link.source for links in incoming.values() for link in links}
    tops = sorted((target for target in incoming if target not in read), key=lambda top: bool(unit_of(top)))
    queue = tops[:MAX_TOPS]
    result = Figure(dict.fromkeys(queue), tops_left_out=len(tops) > len(queue))
    for target in queue:
        shown, folded = _choose(network, incoming.get(target, []), not result.is_full())
        for link in shown:
            if link.source not in result.nodes:
                result.nodes[link.source] = None
                queue.append(link.source)
            result.wires.append(Wire(link.source, target, (link,)))
        for links in folded:
            name = f"bundle:{len(result.bundles)}"
            result.nodes[name] = None
            result.bundles[name] = Wire(name, target, tuple(links))
            result.wires.append(result.bundles[name])
    return result


def _choose(network: Network, links: list[Link], has_room: bool) -> tuple[list[Link], list[list[Link]]]:
    """Split one node's links into those drawn singly and bundles, by sign and by who made them."""
    inputs = sum(link.source.startswith("input:") and not link.added for link in links)
    shown: list[Link] = []
    bundles: dict[tuple[bool, ...], list[Link]] = defaultdict(list)
    for link in sorted(links, key=lambda link: (link.added, -network.reach(link))):
        crowds = inputs > MAX_INPUTS and link.source.startswith("input:") and not link.added
        if len(shown) < MAX_SOURCES and not crowds and has_room:
            shown.append(link)
        else:
            bundles[link.added, link.weight < 0, isinstance(link, Reading)].append(link)
    if has_room:
        shown += [bundles.pop(key)[0] for key in list(bundles) if len(bundles[key]) == 1]
    chosen = set(map(id, shown))
    return [link for link in links if id(link) in chosen], list(bundles.values())
