"""States to judge advice on, and what a network makes of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ratle.kernels.jit import Doubles, Flags, Integers, Singles, bind
from ratle.learners.memory import Memory
from ratle.network.forward import POLICY, evaluate
from ratle.network.model import Network

#: Rows are evaluated this many at a time, so that a thousand rules stay in the processor's cache.
CHUNK = 128
#: How many whole episodes are taken from memory when the advice has plans, loops or REMEMBER.
EPISODES = 24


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

    def thinned(self, most: int) -> "Experience":
        if len(self) <= most:
            return self
        return replace(self, chosen=self.chosen[_some(len(self), most)])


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


def has_state(network: Network) -> bool:
    return any(link.source.startswith(("previous:", "taken:")) for link in network.advice.links)


def recalled(memory: Memory, most: int, *, whole_episodes: bool) -> Experience:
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
        rows, starts = rows[acted], starts[acted]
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


@dataclass(frozen=True)
class Reading:
    """A network's values on the rows that count. Rows come last, so that each line is one array."""

    q: Doubles  # [action, row]
    legal: Flags  # [action, row]
    cells: dict[str, Singles]  # [row], by reference


def read(network: Network, experience: Experience, references: Sequence[str] = ()) -> Reading:
    """Evaluate the policy's weights, with the plans and memory that the recorded actions give them."""
    rows, cells = experience.chosen, network.layout.cells
    references = list(dict.fromkeys(references))
    wanted = [cells[reference] for reference in references]
    masks = slice(-network.actions - 1, -1)
    state = _states(network, experience) if has_state(network) else None
    q, legal = np.zeros((network.actions, len(rows))), experience.allowed[rows].T.copy()
    values = np.zeros((len(wanted), len(rows)), np.float32)
    batch = network.batch(CHUNK)
    run = bind(evaluate, network.net, POLICY, batch, CHUNK)
    for first in range(0, len(rows), CHUNK):
        part = slice(first, first + CHUNK)
        count = len(rows[part])
        batch.slots[:count] = experience.slots[rows[part]]
        if state is not None:
            batch.state[:count] = state[rows[part]]
        run(network.net, POLICY, batch, count)
        found = batch.cells.values[:count, :, 0]
        q[:, part], values[:, part] = batch.q[:count].T, found[:, wanted].T
        legal[:, part] &= found[:, masks].T <= 0.5
    return Reading(q, legal, dict(zip(references, values, strict=True)))


def _states(network: Network, experience: Experience) -> Doubles:
    """Each row's last action and remembered values, found by stepping many runs side by side."""
    firsts = np.flatnonzero(experience.starts)
    lengths = np.diff(firsts, append=len(experience.starts))
    order = np.argsort(-lengths, kind="stable")
    state = np.zeros((len(experience.starts), 1 + len(network.layout.states)))
    state[1:, 0] = np.where(experience.starts[1:], 0, experience.actions[:-1] + 1)
    batch, remembered = network.batch(CHUNK), network.net.wiring.remembered
    run = bind(evaluate, network.net, POLICY, batch, CHUNK)
    for group in np.split(order, range(CHUNK, len(order), CHUNK)):
        for step in range(lengths[group].max(initial=0) - 1):
            rows = firsts[group][lengths[group] > step + 1] + step
            batch.slots[: len(rows)], batch.state[: len(rows)] = experience.slots[rows], state[rows]
            run(network.net, POLICY, batch, len(rows))
            state[rows + 1, 1:] = batch.cells.values[: len(rows), remembered, 0]
    return state
