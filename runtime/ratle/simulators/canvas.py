"""Smooth shapes on a grid of cells, for the simulators' pictures."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

CELL = 48  # pixels
_FINE = 3 * CELL  # Pillow doesn't smooth edges, so we draw large and shrink
_CAPTION = 0.75  # cells

Point = tuple[float, float]


class Canvas:
    """Measures are in cells. (0, 0) is the centre of the top left cell, inside a margin."""

    def __init__(self, columns: int, rows: int, margin: float, colour: str) -> None:
        self._origin = margin + 0.5
        size = (round((columns + 2 * margin) * _FINE), round((rows + 2 * margin + _CAPTION) * _FINE))
        self._image = Image.new("RGB", size, colour)
        self._draw = ImageDraw.Draw(self._image)

    def _pixel(self, x: float, y: float) -> Point:
        return (x + self._origin) * _FINE, (y + self._origin) * _FINE

    def _bounds(self, centre: Point, width: float, height: float) -> tuple[Point, Point]:
        x, y = centre
        return self._pixel(x - width / 2, y - height / 2), self._pixel(x + width / 2, y + height / 2)

    def box(self, centre: Point, width: float, height: float, colour: str, radius: float = 0) -> None:
        self._draw.rounded_rectangle(self._bounds(centre, width, height), radius * _FINE, colour)

    def oval(self, centre: Point, width: float, height: float, colour: str) -> None:
        self._draw.ellipse(self._bounds(centre, width, height), colour)

    def disc(self, centre: Point, diameter: float, colour: str) -> None:
        self.oval(centre, diameter, diameter, colour)

    def ring(self, centre: Point, diameter: float, thickness: float, colour: str) -> None:
        self._draw.ellipse(self._bounds(centre, diameter, diameter), None, colour, round(thickness * _FINE))

    def polygon(self, corners: list[Point], colour: str) -> None:
        self._draw.polygon([self._pixel(*corner) for corner in corners], colour)

    def label(self, centre: Point, text: str, size: float, colour: str) -> None:
        self._draw.text(self._pixel(*centre), text, colour, ImageFont.load_default(size * _FINE), "mm")

    def finish(self, caption: str) -> NDArray[np.uint8]:
        width, height = (side / _FINE for side in self._image.size)
        self.label((width / 2 - self._origin, height - self._origin - 0.55), caption, 0.33, "#f1f5f9")
        return np.array(self._image.reduce(_FINE // CELL))
