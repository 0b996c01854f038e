"""Pengo as the Gymnasium environment `ratle/Pengo-v0`."""

from collections.abc import Iterator

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ratle.simulators.canvas import Canvas
from ratle.simulators.pengo import ACTIONS, DO_NOTHING, new_pengo
from ratle.simulators.pengo_board import EMPTY, ENEMY, FOOD, OBSTACLE
from ratle.simulators.pengo_sensors import SHARES
from ratle.simulators.wrapper import RENDER_MODES, Simulator, real, whole
from ratle_ir import RatleError

_SIGNS = {FOOD: "o", ENEMY: "E", OBSTACLE: "#", EMPTY: "."}
_GLANCES = ((1, 0), (0, -1), (-1, 0), (0, 1))
_INK, _WHITE = "#1e293b", "#ffffff"


class PengoEnv(Simulator):
    """Collect food and crush enemies with sliding obstacles. docs/simulators.md has the rules."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        render_mode: str | None = None,
        *,
        size: int = 7,
        obstacles: int = 15,
        enemies: int = 3,
        food: int = 10,
        enemy_pace: float = 0.37,
        enemy_distance: float = 3.0,
        enemy_absence: float = 5.0,
        max_steps: int = 500,
    ) -> None:
        self.size = whole("size", size, 3, 64)
        world = new_pengo(
            self.size,
            obstacles=whole("obstacles", obstacles, 0, 10_000),
            enemies=whole("enemies", enemies, 0, 10_000),
            food=whole("food", food, 0, 10_000),
            enemy_pace=real("enemy_pace", enemy_pace, 0, 1),
            enemy_distance=real("enemy_distance", enemy_distance, 1, 100),
            enemy_absence=real("enemy_absence", enemy_absence, 1, 10**9),
            max_steps=whole("max_steps", max_steps, 1, 10**9),
        )
        room = size * size - 5  # the agent takes a cell, and the last line may run four over
        if obstacles + enemies + food > room:
            raise RatleError(
                f"a board of size {size} holds {room} obstacles, enemies and food together, "
                f"not {obstacles + enemies + food}"
            )
        self.observation_space = spaces.Box(0, 1, (SHARES + len(ACTIONS),), np.float32)
        self.action_space = spaces.Discrete(len(ACTIONS))
        super().__init__(world, ACTIONS, render_mode)

    def _cells(self) -> Iterator[tuple[int, int, int, bool]]:
        """Each cell's column and row, what it holds, and whether the agent is there."""
        for index, place in enumerate(self.world.board.places):
            row, column = divmod(index, self.size)
            yield column, row, self.world.board.cells[place], place == self.world.state[0].agent

    def _caption(self) -> str:
        state, tally = self.world.state[0], self.world.tally[0]
        ending = "   captured" if state.captured else ""
        return f"step {state.steps}   food {tally.food}   enemies {tally.enemies}{ending}"

    def text(self) -> str:
        agent = "X" if self.world.state[0].captured else "A"
        signs = [agent if here else _SIGNS[kind] for _, _, kind, here in self._cells()]
        rows = [" ".join(row) for row in np.reshape(signs, (self.size, self.size))]
        return "\n".join([*rows, self._caption(), ""])

    def picture(self) -> NDArray[np.uint8]:
        canvas = Canvas(self.size, self.size, 0.25, _INK)
        for x, y, kind, here in self._cells():
            canvas.box((x, y), 1, 1, "#f1f7fc" if (x + y) % 2 else "#e6f0f9")
            if here:
                _draw_penguin(canvas, x, y, self.world.state[0].last_action)
            if kind != EMPTY:
                {FOOD: _draw_food, ENEMY: _draw_enemy, OBSTACLE: _draw_ice}[kind](canvas, x, y)
        return canvas.finish(self._caption())


def _draw_ice(canvas: Canvas, x: float, y: float) -> None:
    canvas.box((x, y), 0.94, 0.94, "#3d8fd1", 0.14)
    canvas.box((x, y - 0.04), 0.86, 0.78, "#7cc0f0", 0.11)
    canvas.polygon(
        [(x - 0.3, y + 0.05), (x - 0.3, y - 0.12), (x - 0.1, y - 0.32), (x + 0.07, y - 0.32)], "#c9e7fb"
    )


def _draw_food(canvas: Canvas, x: float, y: float) -> None:
    canvas.polygon([(x + 0.08, y), (x + 0.33, y - 0.16), (x + 0.33, y + 0.16)], "#e08a00")
    canvas.oval((x - 0.07, y), 0.5, 0.32, "#f7a823")
    canvas.disc((x - 0.19, y - 0.03), 0.06, _INK)


def _draw_enemy(canvas: Canvas, x: float, y: float) -> None:
    angles = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    radii = np.tile([0.44, 0.32], 10)
    canvas.polygon(list(zip(x + radii * np.sin(angles), y + radii * np.cos(angles), strict=True)), "#d6334a")
    for side in (-1, 1):
        canvas.disc((x + side * 0.13, y - 0.04), 0.2, _WHITE)
        canvas.disc((x + side * 0.11, y - 0.02), 0.09, _INK)
    canvas.box((x, y + 0.17), 0.22, 0.05, _INK, 0.02)


def _draw_penguin(canvas: Canvas, x: float, y: float, last_action: int) -> None:
    """It looks the way that it last moved or pushed."""
    east, south = _GLANCES[last_action % 4] if 0 <= last_action < DO_NOTHING else (0, 0)
    canvas.oval((x, y), 0.68, 0.84, _INK)
    canvas.oval((x, y + 0.15), 0.44, 0.48, _WHITE)
    for side in (-1, 1):
        canvas.oval((x + side * 0.15, y + 0.4), 0.24, 0.11, "#f97316")
        canvas.disc((x + side * 0.11, y - 0.19), 0.17, _WHITE)
        canvas.disc((x + side * 0.11 + 0.04 * east, y - 0.19 + 0.04 * south), 0.08, _INK)
    canvas.polygon([(x - 0.09, y - 0.1), (x + 0.09, y - 0.1), (x + 0.1 * east, y + 0.04)], "#f97316")
