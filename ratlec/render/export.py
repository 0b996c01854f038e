"""A finished drawing as DOT, SVG or PNG. Graphviz paints the last two from the first."""

import math
from dataclasses import dataclass, field
from xml.etree import ElementTree

import graphviz

from ratlec.render import engine
from ratlec.render.drawing import Curve, Drawing, Node
from ratlec.render.labels import printable
from ratlec.render.looks import Look

#: A PNG has this resolution, or as much as keeps it within these sizes.
DPI = 144
MAX_PIXELS = 30_000_000
MAX_SIDE = 30_000

_PAD = 8.0
_SVG = "http://www.w3.org/2000/svg"


@dataclass
class _Scene:
    """The graph, and by each element's id its look its panel's id and, for a box, its centre's x."""

    graph: graphviz.Digraph
    looks: dict[str, Look] = field(default_factory=dict)
    panels: dict[str, str] = field(default_factory=dict)
    centres: dict[str, float] = field(default_factory=dict)
    names: dict[object, str] = field(default_factory=dict)

    def add(self, graph: graphviz.Digraph, drawing: Drawing, panel: str = "") -> None:
        for item in drawing.items:
            look = (item.frame or Look()) if isinstance(item, Drawing) else item.look
            name = f"e{len(self.looks)}"
            self.looks[name], self.panels[name] = look, panel
            attributes = look.attributes | {"id": name}
            if isinstance(item, Node):
                self.names[item.key] = name
                if attributes.get("shape") != "plain":
                    self.centres[name] = item.centre.real
                graph.node(name, pos=_xy(item.centre), **attributes)
            elif isinstance(item, Curve):
                ends = [self.names[key] for key in item.ends] if item.ends else ["origin", "origin"]
                self.graph.edge(*ends, **attributes, **_route(item))
            else:
                cluster = graphviz.Digraph(f"cluster_{name}", graph_attr=attributes | {"bb": _bounds(item)})
                self.add(cluster, item, name)
                graph.subgraph(cluster)


def _xy(point: complex) -> str:
    return f"{point.real:.2f},{point.imag:.2f}"


def _bounds(drawing: Drawing) -> str:
    return f"{_xy(drawing.corner - 1j * drawing.height)},{_xy(drawing.corner + drawing.width)}"


def _route(curve: Curve) -> dict[str, str]:
    tip = "" if curve.tip is None else f"e,{_xy(curve.tip)} "
    route = {"pos": tip + " ".join(map(_xy, curve.points))}
    return route if curve.label_at is None else route | {"lp": _xy(curve.label_at)}


def _scene(drawing: Drawing, **attributes: str) -> _Scene:
    drawing = drawing.moved(1j * drawing.height)
    fixed = {"layout": "nop2", "notranslate": "true", "bb": _bounds(drawing), "pad": f"{_PAD / 72:.3f}"}
    scene = _Scene(engine.new_graph(**fixed, **attributes, bgcolor="white"))
    scene.graph.node("origin", shape="point", style="invis", pos="1,1")  # what arcs and the key hang from
    scene.add(scene.graph, drawing)
    return scene


def dot(drawing: Drawing) -> bytes:
    return str(_scene(drawing).graph.source).encode()


def png(drawing: Drawing) -> bytes:
    width, height = ((side + 2 * _PAD) / 72 for side in (drawing.width, drawing.height))
    dpi = min(DPI, math.sqrt(MAX_PIXELS / (width * height)), MAX_SIDE / max(width, height))
    return engine.run(_scene(drawing, dpi=f"{dpi:.2f}").graph, "png")


def svg(drawing: Drawing) -> bytes:
    """One `<svg>` element with no ids, styles or scripts, so that a page can inline any number of them."""
    scene = _scene(drawing)
    root = ElementTree.fromstring(engine.run(scene.graph, "svg"))
    for element in root.iter():
        element.tag = element.tag.removeprefix(f"{{{_SVG}}}")
    root.attrib |= {"xmlns": _SVG, "class": "ratle-picture"}
    page = root[0]
    groups = {group.attrib["id"]: group for group in page.findall("g")}
    _mark(page, Look())
    page[:] = [child for child in page if child.tag != "g"]
    for name, group in groups.items():
        _mark(group, scene.looks[name])
        if name in scene.centres:  # so that its text stays centred in whatever font the viewer has
            for text in group.iter("text"):
                text.attrib |= {"text-anchor": "middle", "x": f"{scene.centres[name]:.2f}"}
        groups.get(scene.panels[name], page).append(group)
    return ElementTree.tostring(root, encoding="unicode").encode() + b"\n"


def _mark(group: ElementTree.Element, look: Look) -> None:
    """Swap the id, class and title that Graphviz gave a group for our hook and tooltip."""
    del group.attrib["id"], group.attrib["class"]
    title, *painted = group
    title.text = printable(look.tooltip)
    group[:] = [title, *painted] if look.tooltip else painted
    if look.hook:
        kind, position = look.hook
        group.set(f"data-{kind}", str(position))
        painted[0].set("class", "ratle-shape")
