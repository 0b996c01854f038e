"""The operations tasks as the Gymnasium environments `ratle/Inventory-v0` and `ratle/Dispatch-v0`."""

import abc

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ratle.simulators.canvas import Canvas
from ratle.simulators.dispatch import new_dispatch
from ratle.simulators.inventory import new_inventory
from ratle.simulators.wrapper import RENDER_MODES, Simulator, real, whole

_HEIGHT, _LEAST_WIDTH = 5, 8  # of a picture, in cells


class _CountsEnv(Simulator):
    """A simulator whose observation is a row of counts, which it draws as bars."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 4}  # noqa: RUF012
    labels: list[str]

    @abc.abstractmethod
    def _caption(self) -> str: ...

    def _counts(self) -> list[tuple[str, int]]:
        return list(zip(self.labels, map(int, self._slots[0]), strict=True))

    def text(self) -> str:
        rows = [f"{label:>8} {n:4} {('#' if n > 0 else '-') * abs(n)}" for label, n in self._counts()]
        return "\n".join([*map(str.rstrip, rows), self._caption(), ""])

    def picture(self) -> NDArray[np.uint8]:
        """A negative count is red."""
        width, floor = max(_LEAST_WIDTH, len(self.labels)), _HEIGHT - 1.1
        canvas, gap = Canvas(width, _HEIGHT, 0.3, "#1e293b"), width / len(self.labels)
        for at, (label, count) in enumerate(self._counts()):
            x, height = (at + 0.5) * gap - 0.5, 0.04 + (floor - 0.2) * abs(count) / self._most()
            canvas.box((x, floor - height / 2), 0.7 * gap, height, "#dc2626" if count < 0 else "#38bdf8")
            canvas.label((x, floor - height - 0.25), str(count), 0.33, "#f1f5f9")
            canvas.label((x, floor + 0.3), label, 0.3, "#94a3b8")
        return canvas.finish(self._caption())

    def _most(self) -> float:
        assert isinstance(self.observation_space, spaces.Box)
        return float(self.observation_space.high.max())


class InventoryEnv(_CountsEnv):
    """Order enough to meet demand, and no more. docs/simulators.md has the rules."""

    def __init__(
        self,
        render_mode: str | None = None,
        *,
        lead_time: int = 2,
        demand: float = 5.0,
        max_order: int = 14,
        capacity: int = 40,
        holding_cost: float = 1.0,
        backorder_cost: float = 6.0,
        max_steps: int = 50,
    ) -> None:
        world = new_inventory(
            whole("lead_time", lead_time, 1, 100),
            demand=real("demand", demand, 0, 500),
            max_order=whole("max_order", max_order, 1, 1000),
            capacity=whole("capacity", capacity, 1, 10**6),
            holding_cost=real("holding_cost", holding_cost, 0, 10**6),
            backorder_cost=real("backorder_cost", backorder_cost, 0, 10**6),
            max_steps=whole("max_steps", max_steps, 1, 10**9),
        )
        self.labels = ["on hand", *(f"due {day}" for day in range(lead_time))]
        lows, highs = np.array([(-capacity, capacity)] + [(0, max_order)] * lead_time, np.float32).T
        self.observation_space = spaces.Box(lows, highs)
        self.action_space = spaces.Discrete(max_order + 1)
        super().__init__(world, tuple(f"Order = {count}" for count in range(max_order + 1)), render_mode)

    def _caption(self) -> str:
        tally = self.world.tally[0]
        return f"step {self.world.state[0].steps}   demanded {tally.demanded}   late {tally.late}"


class DispatchEnv(_CountsEnv):
    """Send each job to the server that will keep the queues short. docs/simulators.md has the rules."""

    def __init__(
        self,
        render_mode: str | None = None,
        *,
        servers: int = 8,
        load: float = 0.7,
        capacity: int = 20,
        max_steps: int = 100,
    ) -> None:
        world = new_dispatch(
            whole("servers", servers, 2, 1000),
            real("load", load, 0.01, 100),
            whole("capacity", capacity, 1, 10**6),
            whole("max_steps", max_steps, 1, 10**9),
        )
        self.labels = [str(server) for server in range(servers)]
        self.observation_space = spaces.Box(0, capacity, (servers,))
        self.action_space = spaces.Discrete(servers)
        super().__init__(world, tuple(f"Send[{server}]" for server in range(servers)), render_mode)

    def _caption(self) -> str:
        tally = self.world.tally[0]
        return f"step {tally.arrived}   served {tally.served}   lost {tally.lost}"
