"""Lays out one figure with Graphviz's `dot`, and adds the arcs that mark its conjunctions."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from ratlec.render import engine, looks
from ratlec.render.drawing import Curve, Drawing, Node
from ratlec.render.figures import Figure
from ratlec.render.looks import Look
from ratlec.render.panels import Network

#: An arc's distance below its unit, and how far it overhangs the outermost links.
_ARC_DROP = 12.0
_ARC_OVERHANG = 5.0
#: How far a recurrent link bulges.
_BOW = 14.0


def lay_out(network: Network, figure: Figure) -> Drawing:
    nodes = {end: looks.node(network, figure, end) for end in figure.nodes}
    edges = [(wire.source, wire.target, looks.wire(wire)) for wire in figure.wires]
    recurrent = Look(looks.RECURRENT | {"constraint": "false"})
    edges += [(unit, copy, recurrent) for unit, copy in figure.recurrences()]
    drawing, bottoms = _dot(nodes, edges)
    curves = [item for item in drawing.items if isinstance(item, Curve)]
    arcs = []
    for end in figure.nodes:
        kind, _, name = end.partition(":")
        if kind == "unit" and network.delta.units[network.units[name]].kind == "and":
            feeding = [c for c, wire in zip(curves, figure.wires, strict=False) if wire.target == end]
            if sum(len(wire.links) for wire in figure.wires if wire.target == end) > 1:
                arcs.append(_arc_across(feeding, bottoms[end] - _ARC_DROP))
    curves[len(figure.wires) :] = map(_bowed, curves[len(figure.wires) :])
    boxes = (item for item in drawing.items if isinstance(item, Node))
    return replace(drawing, items=(*boxes, *curves, *arcs))


def caption(label: str, tooltip: str = "") -> Drawing:
    """A label on its own, measured."""
    return _dot({"caption": Look({"label": label, "shape": "plain"}, tooltip=tooltip)}, [])[0]


def _dot(nodes: dict[str, Look], edges: list[tuple[str, str, Look]]) -> tuple[Drawing, dict[str, float]]:
    """The drawing, with its curves in the order of `edges`, and the y of each node's lower side."""
    graph = engine.new_graph(rankdir="BT", nodesep="0.2", ranksep="0.6")
    names = {end: f"n{at}" for at, end in enumerate(nodes)}
    for end, look in nodes.items():
        graph.node(names[end], **look.attributes)
    for at, (source, target, look) in enumerate(edges):
        graph.edge(names[source], names[target], id=str(at), **look.attributes)
    result = json.loads(engine.run(graph, "dot", "json0"))

    _, _, width, height = map(float, result["bb"].split(","))
    found = dict(zip(nodes, result["objects"], strict=True))
    placed = {end: Node(_point(found[end]["pos"]), look) for end, look in nodes.items()}
    routes = {int(route["id"]): route for route in result.get("edges", ())}
    curves = [
        _curve(routes[at], look, (placed[source].key, placed[target].key))
        for at, (source, target, look) in enumerate(edges)
    ]
    items = Drawing(width, height, (*placed.values(), *curves)).at(0, height)
    bottoms = {end: placed[end].centre.imag - height - 36 * float(found[end]["height"]) for end in nodes}
    return Drawing(width, height, items), bottoms


def _point(text: str) -> complex:
    return complex(*map(float, text.split(",")[-2:]))


def _curve(route: dict[str, Any], look: Look, ends: tuple[object, object]) -> Curve:
    tip, *points = map(_point, route["pos"].split())
    return Curve(tuple(points), look, tip, _point(route["lp"]) if "lp" in route else None, ends)


def _bowed(curve: Curve) -> Curve:
    """Bend a curve sideways between its ends, so that it is never mistaken for a straight link."""
    first, last = curve.points[0], curve.points[-1]
    chord = last - first
    bent = []
    for point in curve.points:
        along = min(max(((point - first) / chord).real, 0), 1)
        bent.append(point + 1j * chord / abs(chord) * _BOW * 4 * along * (1 - along))
    return replace(curve, points=tuple(bent))


def _trace(curve: Curve) -> Iterator[complex]:
    for start in range(0, len(curve.points) - 1, 3):
        a, b, c, d = curve.points[start : start + 4]
        for t in (step / 8 for step in range(9)):
            yield a * (1 - t) ** 3 + 3 * b * t * (1 - t) ** 2 + 3 * c * t**2 * (1 - t) + d * t**3


def _crossing(curve: Curve, y: float) -> float:
    """The x at which a rising curve passes the height y."""
    for low, high in pairwise(_trace(curve)):
        if low.imag <= y < high.imag:
            return low.real + (high.real - low.real) * (y - low.imag) / (high.imag - low.imag)
    return curve.points[-1].real


def _arc_across(curves: list[Curve], y: float) -> Curve:
    crossings = [_crossing(curve, y) for curve in curves]
    return arc(min(crossings) - _ARC_OVERHANG, max(crossings) + _ARC_OVERHANG, y)


def arc(left: float, right: float, y: float) -> Curve:
    sag, inset = min((right - left) / 3, 9.0), (right - left) / 4
    points = [(left, y + 2), (left + inset, y + 2 - sag), (right - inset, y + 2 - sag), (right, y + 2)]
    return Curve(tuple(complex(*point) for point in points), Look(looks.ARC))
