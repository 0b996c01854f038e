"""The Soar tutorial's demos as the Gymnasium environments `ratle/LeftRight-v0` and `ratle/Junction-v0`.

As in Soar, their rewards come from the agent's reward rules. `payoff=1` has them pay the same themselves.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ratle.simulators.canvas import Canvas, Point
from ratle.simulators.tracks import new_tracks
from ratle.simulators.wrapper import RENDER_MODES, Simulator, real, whole

_COMPASS = {"North": (0, -1), "South": (0, 1), "East": (1, 0), "West": (-1, 0)}
_SIGNS = {
    "S": "#94a3b8",
    "-": "#dc2626",
    "+": "#16a34a",
    "G": "#16a34a",
    "R": "#dc2626",
    "B": "#2563eb",
    "N": "#92400e",
    "Y": "#facc15",
}


class _TracksEnv(Simulator):
    """`plan` is a map with a sign for each place. `places` gives those signs in the observation's order."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 2}  # noqa: RUF012
    plan: tuple[str, ...]
    places: dict[str, str]
    moves: dict[str, tuple[int, int]]
    ends: str

    def __init__(
        self, render_mode: str | None, rewards: Sequence[int], payoff: float, max_steps: int
    ) -> None:
        self._signs = {(x, y): sign for y, row in enumerate(self.plan) for x, sign in enumerate(row)}
        order = list(self.places)
        self._cells = [next(cell for cell, sign in self._signs.items() if sign == place) for place in order]
        exits = [
            [order.index(self._signs[x + dx, y + dy]) for dx, dy in self.moves.values()]
            for (x, y), place in zip(self._cells, order, strict=True)
            if place not in self.ends
        ]
        paid = [reward * real("payoff", payoff, 0, 10**6) + 0.0 for reward in rewards]
        self.observation_space = spaces.Discrete(len(order))  # type: ignore[assignment]
        self.action_space = spaces.Discrete(len(self.moves))
        world = new_tracks(exits, paid, whole("max_steps", max_steps, 1, 10**9))
        super().__init__(world, tuple(self.moves), render_mode)

    def _observation(self) -> Any:
        return int(self._slots[0, 0])

    def _robot(self) -> tuple[int, int]:
        now = self.world.state[0]
        if not self.world.tally[0].moves:
            return self._cells[int(now.place)]
        (x, y), (dx, dy) = self._cells[now.left], self.moves[self.action_names[now.action]]
        return x + dx, y + dy

    def _caption(self) -> str:
        return f"step {self.world.tally[0].moves}   {self.places[self._signs[self._robot()]]}"

    def text(self) -> str:
        """The robot's place is in brackets."""
        rows = [
            "".join(f"[{sign}]" if (x, y) == self._robot() else f" {sign} " for x, sign in enumerate(row))
            for y, row in enumerate(self.plan)
        ]
        return "\n".join([*map(str.rstrip, rows), self._caption(), ""])

    def picture(self) -> NDArray[np.uint8]:
        def centre(x: float, y: float) -> Point:
            return 2 * x, 2 * y

        canvas = Canvas(2 * len(self.plan[0]) - 1, 2 * len(self.plan) - 1, 0.4, "#1e293b")
        for x, y in self._cells[: len(self.world.exits)]:
            for dx, dy in self.moves.values():
                canvas.box(centre(x + dx / 2, y + dy / 2), 2 * abs(dx) or 0.1, 2 * abs(dy) or 0.1, "#cbd5e1")
        for cell, sign in self._signs.items():
            if sign in _SIGNS:
                canvas.disc(centre(*cell), 0.8, _SIGNS[sign])
            if sign in "+-":
                canvas.label(centre(*cell), f"{sign}1", 0.36, "#ffffff")
        canvas.ring(centre(*self._robot()), 1.15, 0.1, "#ffffff")
        return canvas.finish(self._caption())


class LeftRightEnv(_TracksEnv):
    """Make one move, left or right. docs/soar.md has the rules."""

    plan, ends = ("-S+",), "-+"
    places = {"S": "start", "-": "left", "+": "right"}  # noqa: RUF012
    moves = {"Left": (-1, 0), "Right": (1, 0)}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, *, payoff: float = 0.0, max_steps: int = 1) -> None:
        super().__init__(render_mode, (0, -1, 1), payoff, max_steps)


class JunctionEnv(_TracksEnv):
    """Follow lines between coloured junctions, and keep off the yellow ones. docs/soar.md has the rules."""

    plan, ends = (" YY ", "YGRY", "YBNY", " YY "), "Y"
    places = {"G": "green", "R": "red", "B": "blue", "N": "brown", "Y": "yellow"}  # noqa: RUF012
    moves = _COMPASS

    def __init__(self, render_mode: str | None = None, *, payoff: float = 0.0, max_steps: int = 20) -> None:
        super().__init__(render_mode, (0, 0, 0, 0, -10), payoff, max_steps)
