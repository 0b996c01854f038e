"""Lays out one figure with Graphviz's `dot`, and adds the arcs that mark its conjunctions."""

import cmath
import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from ratlec.render import engine, looks
from ratlec.render.drawing import Curve, Drawing, Node
from ratlec.render.figures import Figure
from ratlec.render.looks import Look
from ratlec.render.panels import Network, unit_of

#: An AND's arc, in points, and how far it overhangs the outermost links, in radians.
_ARC_RADIUS = 15.0
_ARC_OVERHANG = 0.4
#: How far a recurrent link bulges.
_BOW = 9.0


def lay_out(network: Network, figure: Figure) -> Drawing:
    nodes = {end: looks.node(network, figure, end) for end in figure.nodes}
    feeds = _conjunctions(network, figure)
    edges = [
        (wire.source, wire.target, looks.wire(network, wire, converging=wire.target in feeds))
        for wire in figure.wires
    ]
    # Routed upward like any link, and then turned round, a recurrent link crosses the fewest others.
    edges += [(copy, unit, Look(looks.RECURRENT | {"dir": "back"})) for unit, copy in figure.recurrences()]
    outputs = {wire.target for wire in figure.wires if not unit_of(wire.target)}
    drawing = _dot(nodes, edges, outputs)

    boxes = [item for item in drawing.items if isinstance(item, Node)]
    curves = [item for item in drawing.items if isinstance(item, Curve)]
    links, recurrent = curves[: len(figure.wires)], curves[len(figure.wires) :]
    arcs = [_arc_across([links[at] for at in feeds[end]]) for end in feeds]
    return replace(drawing, items=(*boxes, *links, *map(_turned_and_bowed, recurrent), *arcs))


def _conjunctions(network: Network, figure: Figure) -> dict[str, list[int]]:
    """The positions of the wires into each AND of two or more."""
    feeds = defaultdict(list)
    for at, wire in enumerate(figure.wires):
        kind, _, name = wire.target.partition(":")
        if kind == "unit" and network.delta.units[network.units[name]].kind == "and":
            feeds[wire.target].append(at)
    return {end: ats for end, ats in feeds.items() if sum(len(figure.wires[at].links) for at in ats) > 1}


def caption(label: str, tooltip: str = "") -> Drawing:
    """A label on its own, measured."""
    return _dot({"caption": Look({"label": label, "shape": "plain"}, tooltip=tooltip)}, [])


def _dot(nodes: dict[str, Look], edges: list[tuple[str, str, Look]], on_top: Collection[str] = ()) -> Drawing:
    """The drawing, with its curves in the order of `edges`. The nodes `on_top` share the highest row."""
    graph = engine.new_graph(rankdir="BT", nodesep="0.2", ranksep="0.6")
    names = {end: f"n{at}" for at, end in enumerate(nodes)}
    for end, look in nodes.items():
        graph.node(names[end], **look.attributes)
    with graph.subgraph(graph_attr={"rank": "sink"}) as top:
        for end in filter(on_top.__contains__, nodes):
            top.node(names[end])
    for at, (source, target, look) in enumerate(edges):
        graph.edge(names[source], names[target], id=str(at), **look.attributes)
    result = json.loads(engine.run(graph, "json0", "dot"))

    _, _, width, height = map(float, result["bb"].split(","))
    found = dict(zip(nodes, result["objects"][result["_subgraph_cnt"] :], strict=True))
    placed = {end: Node(_point(found[end]["pos"]), look) for end, look in nodes.items()}
    routes = {int(route["id"]): route for route in result.get("edges", ())}
    curves = [
        _curve(routes[at], look, (placed[source].key, placed[target].key))
        for at, (source, target, look) in enumerate(edges)
    ]
    items = Drawing(width, height, (*placed.values(), *curves)).at(0, height)
    return Drawing(width, height, items)


def _point(text: str) -> complex:
    return complex(*map(float, text.split(",")[-2:]))


def _curve(route: dict[str, Any], look: Look, ends: tuple[object, object]) -> Curve:
    points = [_point(text) for text in route["pos"].split()]
    tip = points.pop(0) if route["pos"].startswith(("e", "s")) else None
    return Curve(tuple(points), look, tip, _point(route["lp"]) if "lp" in route else None, ends)


def _turned_and_bowed(curve: Curve) -> Curve:
    """A recurrent link, bent sideways so that it is never mistaken for a straight one."""
    first, last = curve.points[0], curve.points[-1]
    chord = last - first
    bent = []
    for point in curve.points:
        along = min(max(((point - first) / chord).real, 0), 1)
        bent.append(point + 1j * chord / abs(chord) * _BOW * 4 * along * (1 - along))
    ends = curve.ends and (curve.ends[1], curve.ends[0])
    return Curve(tuple(reversed(bent)), Look(looks.RECURRENT), curve.tip, ends=ends)


def _trace(curve: Curve) -> Iterator[complex]:
    for start in range(0, len(curve.points) - 1, 3):
        a, b, c, d = curve.points[start : start + 4]
        for t in (step / 24 for step in range(25)):
            yield a * (1 - t) ** 3 + 3 * b * t * (1 - t) ** 2 + 3 * c * t**2 * (1 - t) + d * t**3


def _bearing(curve: Curve) -> float:
    """The angle, anticlockwise from straight down, at which a link leaves the circle around its end."""
    end = curve.points[-1]
    outside = [point for point in _trace(curve) if abs(point - end) >= _ARC_RADIUS] or curve.points[:1]
    return cmath.phase((outside[-1] - end) * 1j)


def _arc_across(curves: list[Curve]) -> Curve:
    bearings = [_bearing(curve) for curve in curves]
    first = max(min(bearings) - _ARC_OVERHANG, -math.pi / 2)
    last = min(max(bearings) + _ARC_OVERHANG, math.pi / 2)
    return Curve(arc(curves[0].points[-1], first, last), Look(looks.ARC))


def arc(centre: complex, first: float, last: float) -> tuple[complex, ...]:
    """A Bézier piece for the arc between two bearings, which are at most half a turn apart."""
    start, end = (cmath.rect(_ARC_RADIUS, bearing) / 1j for bearing in (first, last))
    handle = 4j / 3 * math.tan((last - first) / 4)
    return tuple(centre + point for point in (start, start * (1 + handle), end * (1 - handle), end))
