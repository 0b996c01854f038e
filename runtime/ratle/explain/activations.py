"""What a network computes in recorded states."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ratle.envs.controls import real_actions
from ratle.explain.experience import Experience
from ratle.kernels.jit import Doubles, Flags, Record, Singles, bind
from ratle.network.acting import decide
from ratle.network.forward import POLICY, evaluate
from ratle.network.model import Network

#: Rows are evaluated this many at a time, so that a thousand rules stay in the processor's cache.
CHUNK = 128
#: A chunk has fewer rows where they would hold more slots than this.
CHUNK_SLOTS = 2**17


def _chunk(network: Network) -> int:
    return max(1, min(CHUNK, CHUNK_SLOTS // network.slots.size))


def has_state(network: Network) -> bool:
    return any(link.source.startswith(("previous:", "taken:")) for link in network.advice.links)


@dataclass(frozen=True)
class Activations:
    """A network's values on the rows that count. Rows come last, so that each line is one array."""

    q: Doubles  # [action, row]
    legal: Flags  # [action, row]
    cells: dict[str, Singles]  # [row], by reference
    experience: Experience


def activations(network: Network, experience: Experience, references: Sequence[str] = ()) -> Activations:
    """Evaluate the policy's weights, with the plans and memory that the recorded actions give them."""
    rows, cells = experience.chosen, network.layout.cells
    references = list(dict.fromkeys(references))
    wanted = [cells[reference] for reference in references]
    masks = slice(-network.actions - 1, -1)
    state = _states(network, experience) if has_state(network) else None
    q, legal = np.zeros((network.actions, len(rows))), experience.allowed[rows].T.copy()
    values = np.zeros((len(wanted), len(rows)), np.float32)
    chunk = _chunk(network)
    batch = network.batch(chunk)
    run = bind(evaluate, network.net, POLICY, batch, chunk)
    for first in range(0, len(rows), chunk):
        part = slice(first, first + chunk)
        count = len(rows[part])
        batch.slots[:count] = experience.slots[rows[part]]
        if state is not None:
            batch.state[:count] = state[rows[part]]
        run(network.net, POLICY, batch, count)
        found = batch.cells.values[:count, :, 0]
        q[:, part], values[:, part] = batch.q[:count].T, found[:, wanted].T
        legal[:, part] &= found[:, masks].T <= 0.5
    return Activations(q, legal, dict(zip(references, values, strict=True)), experience)


def real_controls(network: Network, experience: Experience, how: Record) -> Doubles:
    """[control, row]: the values that a network with real controls takes, in this manner of choosing."""
    rows, chunk, like = experience.chosen, _chunk(network), np.zeros(len(network.advice.controls))
    state, view = _states(network, experience) if has_state(network) else None, network.view(chunk)
    run, found = bind(decide, network.net, view, chunk, how), []
    for part in np.split(rows, range(chunk, len(rows), chunk)):
        view.batch.slots[: len(part)] = experience.slots[part]
        view.batch.state[: len(part)] = 0 if state is None else state[part]
        run(network.net, view, len(part), how)
        found.append(real_actions(view.batch.state[: len(part)], like))
    return np.concatenate(found).T


def _states(network: Network, experience: Experience) -> Doubles:
    """Each row's last action and remembered values, found by stepping many runs side by side."""
    firsts = np.flatnonzero(experience.starts)
    lengths = np.diff(firsts, append=len(experience.starts))
    order = np.argsort(-lengths, kind="stable")
    state = np.zeros((len(experience.starts), 1 + len(network.layout.states)))
    state[1:, 0] = np.where(experience.starts[1:], 0, experience.actions[:-1] + 1)
    chunk = _chunk(network)
    batch, remembered = network.batch(chunk), network.net.wiring.remembered
    run = bind(evaluate, network.net, POLICY, batch, chunk)
    for group in np.split(order, range(chunk, len(order), chunk)):
        for step in range(lengths[group].max(initial=0) - 1):
            rows = firsts[group][lengths[group] > step + 1] + step
            batch.slots[: len(rows)], batch.state[: len(rows)] = experience.slots[rows], state[rows]
            run(network.net, POLICY, batch, len(rows))
            state[rows + 1, 1:] = batch.cells.values[: len(rows), remembered, 0]
    return state
