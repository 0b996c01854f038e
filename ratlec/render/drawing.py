"""Things with fixed positions, and how to set them side by side. Units are points, and y grows upward."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from ratlec.render.looks import Look


@dataclass(frozen=True)
class Node:
    """Nodes are told apart by `key`, so that a unit can be drawn in several panels."""

    centre: complex
    look: Look
    key: object = field(default_factory=object)

    def moved(self, by: complex) -> "Node":
        return replace(self, centre=self.centre + by)


@dataclass(frozen=True)
class Curve:
    """Cubic Bézier pieces, with an arrow to `tip`. It joins the nodes with the keys in `ends`, if any."""

    points: tuple[complex, ...]
    look: Look
    tip: complex | None = None
    label_at: complex | None = None
    ends: tuple[object, object] | None = None

    def moved(self, by: complex) -> "Curve":
        tip, label_at = (None if point is None else point + by for point in (self.tip, self.label_at))
        return replace(self, points=tuple(point + by for point in self.points), tip=tip, label_at=label_at)


@dataclass(frozen=True)
class Drawing:
    """`corner` is its top left. One that has a `frame` is a panel, and holds no other panel."""

    width: float
    height: float
    items: tuple["Node | Curve | Drawing", ...] = ()
    corner: complex = 0j
    frame: Look | None = None

    def moved(self, by: complex) -> "Drawing":
        return replace(self, corner=self.corner + by, items=tuple(item.moved(by) for item in self.items))

    def at(self, right: float, down: float) -> tuple["Node | Curve | Drawing", ...]:
        """What it adds to a larger drawing, placed so far from that one's top left."""
        placed = self.moved(complex(right, -down))
        return (placed,) if self.frame else placed.items


def beside(drawings: Iterable[Drawing], gap: float, *, middle: bool = False) -> Drawing:
    """In a row, with their tops or their middles level."""
    row = list(drawings)
    height = max((drawing.height for drawing in row), default=0.0)
    items: list[Node | Curve | Drawing] = []
    right = 0.0
    for drawing in row:
        items += drawing.at(right, (height - drawing.height) / 2 if middle else 0)
        right += drawing.width + gap
    return Drawing(max(right - gap, 0), height, tuple(items))


def below(drawings: Iterable[Drawing], gap: float, *, centre: bool = False) -> Drawing:
    """In a column, with their left sides or their centres in line."""
    column = list(drawings)
    width = max((drawing.width for drawing in column), default=0.0)
    items: list[Node | Curve | Drawing] = []
    down = 0.0
    for drawing in column:
        items += drawing.at((width - drawing.width) / 2 if centre else 0, down)
        down += drawing.height + gap
    return Drawing(width, max(down - gap, 0), tuple(items))


def rows(drawings: Sequence[Drawing], width: float, gap: float) -> list[list[Drawing]]:
    """Break them into rows, in order, as words are broken into lines."""
    result: list[list[Drawing]] = []
    room = 0.0
    for drawing in drawings:
        if not result or drawing.width > room:
            result.append([])
            room = width
        result[-1].append(drawing)
        room -= drawing.width + gap
    return result
