"""How each kind of node and wire looks, and the hooks that it carries in SVG."""

from dataclasses import dataclass, field

from ratle_ir import Link, Unit
from ratle_ir.expressions import Call
from ratle_ir.operators import INEQUALITIES
from ratlec.expression_printer import as_test
from ratlec.render.figures import Figure, Wire
from ratlec.render.labels import FAINT, INK, count, label, line, number, wrap
from ratlec.render.links import Conclusion, Reading
from ratlec.render.panels import Network, unit_of

#: (fill, outline)
INPUT = ("#ffffff", "#94a3b8")
FUZZY = ("#e3f6f1", "#0f8a78")
AND = ("#e4edff", "#2f62d6")
OR = ("#fff3d6", "#b7791f")
MEMORY = ("#f2e9ff", "#7c3aed")
PLAIN = ("#eef1f5", "#64748b")
ACTION = ("#dcf7e3", "#1a7f3c")
NEVER = ("#ffe4e4", "#c62828")

POSITIVE = {"color": "#475569", "penwidth": "1.2"}
NEGATIVE = {"color": "#c62828", "penwidth": "1.2", "style": "dashed"}
LEARNED = {"color": "#ea7a0c", "penwidth": "1.2"}
READ = {"color": INPUT[1], "penwidth": "1.2", "style": "dotted"}
RECURRENT = {"color": MEMORY[1], "penwidth": "1.2", "style": "dashed", "arrowhead": "empty"}
ARC = {"color": AND[1], "penwidth": "1.6", "arrowhead": "none"}

_UNITS = {
    "fuzzy": ("", FUZZY),
    "and": ("AND", AND),
    "or": ("OR", OR),
    "not": ("NOT", PLAIN),
    "state": ("state", MEMORY),
    "sharpen": ("sharpen", PLAIN),
    "constant": ("constant", PLAIN),
}
_NAMED_IN_A_BUNDLE = 3
_LISTED_IN_A_TOOLTIP = 40


@dataclass(frozen=True)
class Look:
    """Graphviz attributes; then, for SVG, a `data-` attribute's name and value, and a tooltip."""

    attributes: dict[str, str] = field(default_factory=dict)
    hook: tuple[str, int] | None = None
    tooltip: str = ""


def words(network: Network, end: str) -> str:
    """What the teacher would call an end of a link."""
    name = end.partition(":")[2]
    if not unit_of(end):
        return name or end
    unit = network.delta.units[network.units[name]]
    cut_short = unit.label.endswith("…") or not unit.label
    own = as_test(unit.test) if unit.test is not None and cut_short else unit.label
    return network.terms.get(name) or own or unit.id


def node(network: Network, figure: Figure, end: str) -> Look:
    kind, _, name = end.partition(":")
    text = words(network, end)
    match kind:
        case "bundle":
            return _bundle(network, figure.bundles[end])
        case "conclusion":
            return _conclusion(network, network.conclusions[end])
        case "unit" if network.units[name] >= network.first_stand_in:
            kind, colors = _UNITS[network.delta.units[network.units[name]].kind]
            return Look(_box(text, kind or "index", colors), tooltip=text)
        case "unit":
            return _unit(network, network.units[name], [w for w in figure.wires if w.target == end])
        case "input":
            shape = " \N{MULTIPLICATION SIGN} ".join(
                map(str, network.delta.inputs[network.inputs[name]].shape)
            )
            note = shape and f"array of {shape}"
            return Look(_box(text, note, INPUT, style="filled"), ("input", network.inputs[name]), text)
        case "param":
            given = network.parameters[name]
            note = f"{'PARAM' if given.tunable else 'CONST'} {number(given.value)}"
            return Look(_box(text, note, PLAIN, style="filled"), tooltip=text)
        case "action":
            return Look(_box(text, "", ACTION, bold=True), ("action", network.actions[name]), text)
        case "forbid":
            return Look(_box(f"NEVER {text}", "", NEVER, bold=True), ("forbid", network.actions[name]), text)
        case "taken" if name in network.controls:
            return Look(_box(text, "was just as set", (INPUT[0], MEMORY[1]), style="filled"), tooltip=text)
        case "taken":
            box = _box(text, "was just taken", (INPUT[0], MEMORY[1]), style="filled")
            return Look(box, ("taken", network.actions[name]), text)
        case "previous":
            box = _box(text, "one step ago", (INPUT[0], MEMORY[1]), style="filled")
            return Look(box, ("previous", network.units[name]), text)
        case "term":
            return Look(_box(text, "from earlier advice", PLAIN, bold=True), tooltip=text)
    return Look(_box(text, "", OR, bold=True))


def _box(
    text: str, note: str, colors: tuple[str, str], *, bold: bool = False, style: str = "filled,rounded"
) -> dict[str, str]:
    lines = [line(row, 11, bold=bold) for row in wrap(text, 30, 4)]
    if note:
        lines.append(line(note, 8, FAINT))
    return {"label": label(lines), "style": style, "fillcolor": colors[0], "color": colors[1]}


def _conclusion(network: Network, drawn: Conclusion) -> Look:
    kind, _, name = drawn.links[0].target.partition(":")
    colors, several = NEVER if kind in ("limit", "forbid") else ACTION, len(drawn.links) > 1
    box = _box(drawn.text, f"one of {len(drawn.links):,}" * several, colors, bold=True)
    return Look(box, None if several else (kind, network.controls[name]), drawn.text)


def _unit(network: Network, at: int, wires: list[Wire]) -> Look:
    """A unit whose links are in another panel gives only its name."""
    unit = network.delta.units[at]
    text = words(network, f"unit:{unit.id}")
    kind, colors = _UNITS[unit.kind]
    is_term = unit.id in network.terms
    if wires:
        if unit.test is not None and not unit.frozen:
            kind = f"{'exact' if unit.activation == 'step' else 'fuzzy'} · slope {number(unit.slope)}"
        notes = [kind, f"bias {number(unit.bias)}", _threshold(unit, wires), "frozen" * unit.frozen]
    else:
        notes = ["term" if is_term else kind]
    box = _box(text, " · ".join(filter(None, notes)), colors, bold=is_term)
    return Look(box | {"penwidth": "2.4"} if unit.frozen else box, ("unit", at), text)


def _threshold(unit: Unit, wires: list[Wire]) -> str:
    """Where a comparison of one input turns true, which training moves away from the teacher's words."""
    links = [link for wire in wires for link in wire.links if not isinstance(link, Reading)]
    if unit.test is not None:
        return "" if links else _shift(unit)
    link, *others = links
    if others or unit.kind != "fuzzy" or not (unit.bias and link.weight and link.source.startswith("input:")):
        return ""
    return f"turns at {number(-unit.bias / link.weight)}"


def _shift(unit: Unit) -> str:
    """The same for a test, in which the bias moves the right side."""
    if not (unit.bias and isinstance(test := unit.test, Call) and test.operator in INEQUALITIES):
        return ""
    shift, right = unit.bias / unit.slope * (1 if test.operator[0] == "<" else -1), test.arguments[1]
    if isinstance(right, float):
        return f"turns at {number(right + shift)}"
    return f"right side {number(shift, signed=True)}"


def _bundle(network: Network, wire: Wire) -> Look:
    names = [words(network, link.source) for link in wire.links[:_LISTED_IN_A_TOOLTIP]]
    named = _NAMED_IN_A_BUNDLE + (len(names) == _NAMED_IN_A_BUNDLE + 1)
    lines = [line(row, 9) for name in names[:named] for row in wrap(name, 28, 1)]
    if len(names) > named:
        lines.append(line(f"and {len(wire.links) - named:,} more", 8, FAINT))
    listing = [f"{number(link.weight, signed=True)} {n}" for link, n in zip(wire.links, names, strict=False)]
    listing = names if isinstance(wire.links[0], Reading) else listing
    box = {"label": label(lines), "shape": "box3d", "style": "filled", "fillcolor": INPUT[0]}
    return Look(box | {"color": INPUT[1]}, tooltip="\n".join([count(len(wire.links), "link"), *listing]))


def stroke(link: Link) -> dict[str, str]:
    plain = NEGATIVE if link.weight < 0 else POSITIVE
    return plain | LEARNED if link.added else plain


def wire(network: Network, drawn: Wire, *, converging: bool) -> Look:
    """Links to actions thicken with their weight, on one scale for every picture.

    The links into an AND are `converging`: they meet at one point, under its arc.
    """
    if isinstance(first := drawn.links[0], Reading):
        return Look(READ)
    conclusion = network.conclusions.get(drawn.target)
    weights = [link.weight for link in (conclusion or drawn).links]
    attributes = dict(stroke(first))
    ends = dict.fromkeys(number(pick(weights), signed=True) for pick in (min, max))
    attributes["label"] = "\N{NO-BREAK SPACE}" + " … ".join(ends) + "\N{NO-BREAK SPACE}"
    attributes["fontcolor"] = INK if attributes["color"] == POSITIVE["color"] else attributes["color"]
    if not unit_of(drawn.target):
        attributes["penwidth"] = f"{min(0.6 + 0.7 * max(map(abs, weights)), 4.5):.2f}"
    if converging:
        attributes |= {"headport": "s", "arrowhead": "none"}
    return Look(attributes)
