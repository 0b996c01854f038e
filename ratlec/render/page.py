"""The whole picture: the rules' panels in rows, what was left out, and a key."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ratle_ir import Delta, Rule
from ratlec.render import looks
from ratlec.render.drawing import Curve, Drawing, below, beside, rows
from ratlec.render.figures import Figure, figure
from ratlec.render.labels import FAINT, MONO, at_most, label, line, number, wrap
from ratlec.render.layout import arc, caption, lay_out
from ratlec.render.looks import Look
from ratlec.render.panels import Network

#: No panel is begun once the picture has this many rules or nodes, nor a part once its panel has this many.
MAX_RULES = 200
MAX_NODES = 2_500
MAX_PANEL_NODES = 300

_MAX_ROW = 1_800.0
_MIN_PANEL, _ROOM_FOR_TEXT = 180.0, 320.0
_GAP, _PART_GAP, _PADDING = 12.0, 26.0, 14.0
_TEXT_SIZE = 9
_MONO_WIDTH = 0.602 * _TEXT_SIZE
_RULE_NAME = re.compile(r"^RULE [^:\n]*:\s*", re.IGNORECASE | re.MULTILINE)  # the title says as much
_FRAME = {"style": "filled,rounded", "fillcolor": "#f8fafc", "color": "#d5dce5"}


def compose(delta: Delta, rules: Sequence[int] | None) -> Drawing:
    network = Network(delta)
    links = network.panels()
    wanted = range(len(delta.rules)) if rules is None else rules
    panels: list[Drawing] = []
    nodes = 0
    for position in wanted[:MAX_RULES]:
        if nodes >= MAX_NODES:
            break
        panel, size = _panel(network, position, links.get(position, []))
        panels.append(panel)
        nodes += size
    notes = []
    if len(panels) < len(wanted):
        notes.append(_note(f"Abridged: this shows the first {len(panels):,} of {len(wanted):,} rules."))
    if rules is None and None in links:
        panels.append(_panel(network, None, links[None])[0])
    if rules is None and delta.forgets:
        notes.append(_note("Forgets " + ", ".join(delta.forgets)))
    if not panels:
        return below([_note("No rules to draw."), *notes], _GAP)
    return below([*notes, _grid(panels), *_key(panels)], _GAP)


def _note(text: str) -> Drawing:
    return caption(label((line(row, 11, FAINT) for row in wrap(text, 80, 3)), "LEFT"))


def _rows(drawings: Sequence[Drawing], gap: float) -> list[list[Drawing]]:
    """The tightest landscape block, but not so wide that a page would shrink the text away."""
    landscape = math.sqrt(3 * sum((drawing.width + gap) * drawing.height for drawing in drawings))
    widest = max((drawing.width for drawing in drawings), default=0)

    def area(block: list[list[Drawing]]) -> float:
        width = max((sum(drawing.width + gap for drawing in row) for row in block), default=0)
        return width * sum(max(drawing.height for drawing in row) + gap for row in block)

    widths = (max(widest, min(landscape * scale, _MAX_ROW)) for scale in (1.4, 1.2, 1, 0.8))
    return min((rows(drawings, width, gap) for width in widths), key=area)


def _figures(network: Network, links: list[int]) -> Iterator[tuple[Figure, Drawing]]:
    """Each part of a panel; or, of one that is too large to read, each branch."""
    for part in network.parts(links):
        whole = figure(network, part)
        if not whole.is_full() and (drawing := lay_out(network, whole)).width <= _MAX_ROW:
            yield whole, drawing
        else:
            for branch in network.branches(part):
                shown = figure(network, branch)
                yield shown, lay_out(network, shown)


def _body(network: Network, links: list[int]) -> tuple[Drawing, int]:
    """A panel's figures, and how many nodes they have."""
    drawn: list[Drawing] = []
    nodes, abridged = 0, False
    for shown, drawing in _figures(network, links):
        if nodes >= MAX_PANEL_NODES:
            abridged = True
            break
        drawn.append(drawing)
        nodes += len(shown.nodes)
        abridged |= shown.tops_left_out
    blocks = [beside(row, _PART_GAP) for row in _rows(drawn, _PART_GAP)]
    if abridged:
        blocks.append(_note("Abridged: this rule has more conclusions than are drawn."))
    return below(blocks or [_note("No links: this rule has no effect.")], _PART_GAP, centre=True), nodes


def _panel(network: Network, position: int | None, links: list[int]) -> tuple[Drawing, int]:
    """A rule's heading over its figures in a frame, and how many nodes they have."""
    body, nodes = _body(network, links)
    text = "" if position is None else network.delta.rules[position].text
    statements = [statement for statement in _RULE_NAME.split(text) if statement]
    longest = max(map(len, statements), default=0)
    width = max(body.width, _MIN_PANEL, min((longest + 1) * _MONO_WIDTH, _ROOM_FOR_TEXT))
    if position is None:
        heading, frame = caption(label([line("Outside any rule", 13, bold=True)])), Look(_FRAME)
    else:
        heading, frame = (
            _heading(network.delta.rules[position], statements, width),
            Look(_FRAME, ("rule", position)),
        )
    content = below([heading, _widened(body, width)], _PADDING)
    size = (content.width + 2 * _PADDING, content.height + 2 * _PADDING)
    return Drawing(*size, content.at(_PADDING, _PADDING), frame=frame), nodes


def _widened(drawing: Drawing, width: float) -> Drawing:
    return Drawing(width, drawing.height, drawing.at((width - drawing.width) / 2, 0))


def _heading(rule: Rule, statements: list[str], width: float) -> Drawing:
    title = rule.id
    if title.startswith("#"):
        title = f"Rule at line {rule.places[0].line}" if rule.places else f"Rule {title[:9]}"
    if rule.strength != 1:
        title += f" (strength {number(rule.strength)})"
    lines = [line(row, 13, bold=True) for row in wrap(title, int(width / 9), 2)]
    source = [row for text in statements[:5] for row in wrap(text, int(width / _MONO_WIDTH), 5)]
    lines += [line(row, _TEXT_SIZE, FAINT, face=MONO) for row in at_most(source, 4)]
    return caption(label(lines, "LEFT"), rule.text[:2_000])


def _grid(panels: list[Drawing]) -> Drawing:
    """Frames are stretched to make each row level, and flush unless it is a short last one."""
    broken = _rows(panels, _GAP)
    used = [sum(panel.width + _GAP for panel in row) for row in broken]
    even = []
    for row, taken in zip(broken, used, strict=True):
        spare = (max(used) - taken) / len(row) if row is not broken[-1] or taken > 0.7 * max(used) else 0
        height = max(panel.height for panel in row)
        even.append(beside((replace(p, width=p.width + spare, height=height) for p in row), _GAP))
    return below(even, _GAP)


def _key(panels: list[Drawing]) -> list[Drawing]:
    """Explains the strokes that this picture uses, unless they are all plain."""
    colors = {i.look.attributes["color"] for panel in panels for i in panel.items if isinstance(i, Curve)}
    strokes = {
        "positive weight": looks.POSITIVE,
        "negative weight": looks.NEGATIVE,
        "read by an expression": looks.READ,
        "found in training": looks.LEARNED,
        "kept for the next step": looks.RECURRENT,
        "all needed (AND)": looks.ARC,
    }
    entries = [
        beside([_sample(stroke), caption(label([line(text, 9, FAINT)]))], 5, middle=True)
        for text, stroke in strokes.items()
        if stroke["color"] in colors
    ]
    return [beside([Drawing(0, 0), *entries], _PADDING)] if len(entries) > 1 else []


def _sample(stroke: dict[str, str]) -> Drawing:
    if stroke in (looks.ARC, looks.RECURRENT):
        points = arc(12 + 7j, -0.9, 0.9)
    else:
        points = tuple(complex(x, -5) for x in (0, 8, 16, 24))
    return Drawing(24, 10, (Curve(points, Look(stroke | {"arrowhead": "none"})),))
