"""Kernels check no bounds, so each saved number that they use as an index or a count has a range."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ratle.learners.memory import CUT, Memory


@dataclass(frozen=True)
class Bound:
    """The range of some saved numbers. By default it is a count's, of which a few can be added safely."""

    name: str
    values: NDArray[Any]
    low: int = 0
    high: int = 2**60

    def holds(self) -> bool:
        return bool(((self.values >= self.low) & (self.values <= self.high)).all())


def memory_bounds(memory: Memory, players: int, last_action: int) -> list[Bound]:
    marks = memory.marks
    return [
        Bound("marks.players", marks["players"], players, players),
        Bound("marks.written", marks["written"]),
        Bound("marks.swept", marks["swept"], high=marks[0].written),
        Bound("facts.action", memory.facts["action"], CUT, last_action),
    ]
