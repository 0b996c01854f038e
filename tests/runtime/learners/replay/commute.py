"""The thesis's Figure 43: a task in which fair advice hides a better route."""

from typing import Any

import gymnasium
from gymnasium import spaces

UNIVERSITY, MIDVALE, NAKOMA = range(3)
#: The turns that lead home by each route, and what each pays.
ROUTES = {(UNIVERSITY, UNIVERSITY, MIDVALE): 0.5, (NAKOMA, NAKOMA, NAKOMA, NAKOMA): 1.0}
PLACES = sorted({route[:length] for route in ROUTES for length in range(len(route) + 1)})
ADVICE = """
INPUT Place ONE_OF (Work, Campus, Hilldale, HomeByMidvale, Park, Arboretum, Corner, HomeByNakoma)
ACTION University, Midvale, Nakoma
RULE Commute: IF Place IS Work THEN MULTIACTION University University Midvale END END
"""


class Commute(gymnasium.Env[int, int]):
    """From work to home. A turn that leads nowhere wastes one of the 12 steps allowed."""

    observation_space = spaces.Discrete(len(PLACES))
    action_space = spaces.Discrete(3)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.turns: tuple[int, ...] = ()
        self.steps = 0
        return 0, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if (*self.turns, action) in PLACES:
            self.turns += (action,)
        self.steps += 1
        return (
            PLACES.index(self.turns),
            ROUTES.get(self.turns, 0.0),
            self.turns in ROUTES,
            self.steps >= 12,
            {},
        )
