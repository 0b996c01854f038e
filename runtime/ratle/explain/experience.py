"""States to judge advice on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ratle.kernels.jit import Doubles, Flags, Integers
from ratle.learners.memory import Memory

#: How many whole episodes are taken from memory when the advice has plans, loops or REMEMBER.
EPISODES = 24
#: The most that the observations of one log, or of one sample of a memory, may fill.
MOST_BYTES = 40_000_000


@dataclass(frozen=True)
class Experience:
    """Runs of steps, each by one player from the start of an episode, and the rows that count."""

    slots: Doubles  # [row, slot]
    allowed: Flags  # [row, action]: the environment's mask
    actions: Integers  # [row]: what was done there
    starts: Flags  # [row]: whether a run begins here
    chosen: Integers  # the rows that count; the others only lead up to them

    def __len__(self) -> int:
        return len(self.chosen)

    @property
    def observations(self) -> Doubles:
        """[row, slot]: the rows that count, which are not copied if they are all."""
        return self.slots if len(self) == len(self.slots) else self.slots[self.chosen]

    def thinned(self, most: int) -> "Experience":
        if len(self) <= most:
            return self
        return replace(self, chosen=self.chosen[_some(len(self), most)])


def most_rows(slots: int) -> int:
    return MOST_BYTES // (8 * slots)


def _some(count: int, most: int) -> Integers:
    """Random positions, and not evenly spaced ones, which could keep time with the policy."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def joined(parts: Sequence[Experience]) -> Experience:
    offsets = np.cumsum([0, *(len(part.slots) for part in parts)])
    return Experience(
        np.concatenate([part.slots for part in parts]),
        np.concatenate([part.allowed for part in parts]),
        np.concatenate([part.actions for part in parts]),
        np.concatenate([part.starts for part in parts]),
        np.concatenate([part.chosen + offset for part, offset in zip(parts, offsets, strict=False)]),
    )


def sample_replay(memory: Memory, most: int, *, whole_episodes: bool) -> Experience:
    """Steps from all over a learner's memory."""
    marks, size = memory.marks[0], len(memory.facts)
    numbers = np.arange(max(0, marks.written - size), marks.written)
    rows = numbers.reshape(-1, marks.players).T % size  # [player, step]
    acted = memory.facts["action"][rows] >= 0
    if whole_episodes:
        starts = np.roll(~acted, 1, axis=1)
        starts[:, :1] = marks.written <= size
        episode = np.cumsum(starts, axis=1)  # 0 for one whose start has been overwritten
        acted &= np.isin(episode, 1 + _some(episode.max(initial=0), max(EPISODES, _to_fill(starts, most))))
        room = most_rows(memory.slots.shape[1])
        rows, starts = rows[acted][:room], starts[acted][:room]
    else:
        rows = rows[acted][_some(int(acted.sum()), most)]
        starts = np.ones(len(rows), bool)
    actions = memory.facts["action"][rows].astype(np.int64)
    found = Experience(
        memory.slots[rows].astype(float), memory.allowed[rows], actions, starts, np.arange(len(rows))
    )
    return found.thinned(most)


def _to_fill(starts: Flags, steps: int) -> int:
    """How many episodes of the usual length have this many steps."""
    return int(steps * starts.sum() / max(1, starts.size))
