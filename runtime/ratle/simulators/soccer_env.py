"""Soccer as the Gymnasium environment `ratle/Soccer-v0`."""

import math

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ratle.simulators.canvas import Canvas
from ratle.simulators.soccer import ACTIONS, FLAGS, GOAL_REACH, LENGTH, MIDDLE, NOBODY, WIDTH, new_soccer
from ratle.simulators.wrapper import RENDER_MODES, Simulator, real, whole

_CHALK = "#d9f2dd"


class SoccerEnv(Simulator):
    """Score before a scripted team does. docs/simulators.md has the rules."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 4, "players": 3}  # noqa: RUF012

    def __init__(
        self,
        render_mode: str | None = None,
        *,
        players: int = 3,
        opponent_pace: float = 0.4,
        tackle_chance: float = 0.5,
        max_steps: int = 200,
    ) -> None:
        self.players = whole("players", players, 1, 11)
        world = new_soccer(
            self.players,
            opponent_pace=real("opponent_pace", opponent_pace, 0, 1),
            tackle_chance=real("tackle_chance", tackle_chance, 0, 1),
            max_steps=whole("max_steps", max_steps, 1, 10**9),
        )
        self.metadata = {**self.metadata, "players": self.players}
        things = 2 + 2 * players  # the ball, two goals and every other player
        low = [0] * FLAGS + [0, -1, -1] * things
        high = [1] * FLAGS + [math.ceil(math.hypot(LENGTH, WIDTH - 1)), 1, 1] * things
        lows, highs = np.array([[low] * players, [high] * players], np.float32)
        self.observation_space = spaces.Box(lows, highs)
        self.action_space = spaces.MultiDiscrete([len(ACTIONS)] * players)
        super().__init__(world, ACTIONS, render_mode)

    def _caption(self) -> str:
        tally = self.world.tally[0]
        return f"step {self.world.state[0].steps}   learners {tally.goals_for} : {tally.goals_against} script"

    def text(self) -> str:
        """Learners are `a` and attack to the right, opponents are `b`, and a capital holds the ball."""
        state = self.world.state[0]
        signs = np.full((WIDTH, LENGTH + 2), ".")
        signs[:, [0, -1]] = "|"
        signs[MIDDLE - GOAL_REACH : MIDDLE + GOAL_REACH + 1, [0, -1]] = ":"
        signs[state.y, state.x + 1] = "o"
        for player, (x, y) in enumerate(self.world.places):
            sign = "a" if player < self.players else "b"
            signs[y, x + 1] = sign.upper() if player == state.holder else sign
        return "\n".join([*(" ".join(row) for row in signs[::-1]), self._caption(), ""])

    def picture(self) -> NDArray[np.uint8]:
        state = self.world.state[0]
        canvas = _pitch()
        for player, (x, y) in enumerate(self.world.places):
            centre = (x, WIDTH - 1 - y)
            canvas.disc(centre, 0.78, "#ffffff")
            canvas.disc(centre, 0.68, "#1d4ed8" if player < self.players else "#dc2626")
            canvas.label(centre, str(player % self.players + 1), 0.36, "#ffffff")
        lead = 0 if state.holder == NOBODY else 0.33 if state.holder < self.players else -0.33
        ball = (np.clip(state.x + lead, -0.85, LENGTH - 0.15), WIDTH - 1 - state.y + abs(lead) / 2)
        for diameter, colour in ((0.4, "#0f172a"), (0.34, "#fde047"), (0.12, "#0f172a")):
            canvas.disc(ball, diameter, colour)
        return canvas.finish(self._caption())


def _pitch() -> Canvas:
    canvas = Canvas(LENGTH, WIDTH, 0.75, "#14381f")
    centre, mouth = ((LENGTH - 1) / 2, MIDDLE), 2 * GOAL_REACH + 1
    canvas.box(centre, LENGTH + 1.3, mouth + 0.1, _CHALK, 0.1)
    canvas.box(centre, LENGTH + 1.2, mouth, "#4b6b55", 0.08)
    canvas.box(centre, LENGTH + 0.1, WIDTH + 0.1, _CHALK)
    for x in range(LENGTH):
        canvas.box((x, MIDDLE), 1, WIDTH, "#3f9b52" if x % 2 else "#47a65b")
    canvas.box(centre, 0.05, WIDTH, _CHALK)
    canvas.ring(centre, 2.4, 0.05, _CHALK)
    return canvas
