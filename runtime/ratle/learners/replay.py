"""The `replay` learner: its settings, and the arrays that its kernel works on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ratle.kernels import dense
from ratle.kernels.acting import manner
from ratle.kernels.adam import CHALLENGER, FALLBACK, ONLINE, Strides
from ratle.kernels.jit import Doubles, bind
from ratle.kernels.memory import Memory, new_memory, reread
from ratle.kernels.network import POLICY
from ratle.kernels.replay import Replay, tally
from ratle.kernels.simd import WIDTH
from ratle.kernels.trials import standings
from ratle.learners.base import Learner, Settings
from ratle.linking.linker import Linked
from ratle.network import Blueprint, Network
from ratle.task import Task

#: The most that the replay's observations may fill, in bytes.
MEMORY_BUDGET = 100_000_000


class ReplaySettings(Settings):
    discount: float = Field(0.99, ge=0, le=1)
    hidden: int = Field(64, ge=1, le=4096)
    layers: int = Field(2, ge=1, le=8)
    batch: int = Field(64, ge=WIDTH, le=4096, multiple_of=WIDTH)
    updates: float = Field(1.0, ge=0, le=1000)
    rate: float = Field(8e-4, ge=0)
    capacity: int = Field(100_000, ge=1000)
    epsilon: float = Field(0.12, ge=0, le=1)
    lookahead: float = Field(0.7, ge=0, le=1)
    extra_links: int = Field(8, ge=0)
    gain: float = 0.15
    action_pace: float = 1.0
    condition_pace: float = 0.03
    advice_decay: float = 0.0
    averaging: float = 0.03
    recheck: int = 3
    exploring: float = 0.4
    trial: int = 5
    trial_growth: float = 0.02
    imagined: float = 1.5
    forming: float = 0.2
    promote: float = 0.7
    reject: float = 0.3
    longest_whim: float = 4
    rarity: float = 12.0
    spread: float = 0.2
    usual: float = 10.0
    largest: float = 0.1
    warmup: int = 64
    huber: float = 0.2
    least: float = 0.1
    settling: float = 10000
    bias_init: float = 0.3
    recency: float = 0.5
    anneal: float = 10000
    foresight: float = 10.0
    proof: float = 1.5
    eagerness: float = 0.2


class ReplayLearner(Learner):
    Settings = ReplaySettings
    settings: ReplaySettings
    state: Replay

    def __init__(self, settings: ReplaySettings, task: Task, actions: int, seed: int) -> None:
        super().__init__(settings, task, actions, seed)
        blueprint = Blueprint(
            hidden=(settings.hidden,) * settings.layers,
            activation=dense.RECTIFIED,
            shared_output=True,
            copies=5,
            spares=3,
            gain=settings.gain,
            extra_links=settings.extra_links,
        )
        self.network = Network(task.slots, actions, blueprint)
        self._scatter_weights(np.random.default_rng(seed))
        self.tested, self.greedy = manner(), manner()
        rows = max(min(settings.capacity, MEMORY_BUDGET // (4 * task.slots.size)), 2 * settings.batch)
        rows -= rows % task.players
        self.state = Replay(
            memory=new_memory(rows, task.slots.size, actions, task.players),
            batch=self.network.batch(settings.batch, packed=True),
            strides=self._strides(),
            rows=np.zeros(settings.batch, np.int64),
            seen=np.zeros((3, task.slots.size)),
            whims=np.zeros((task.players, 2), np.int64),
            knobs=settings.knobs(),
            tally=tally(),
            standings=standings(),
            greedy=manner(toss=True),
        )

    def _scatter_weights(self, random: np.random.Generator) -> None:
        """Random hidden layers. The output layer starts at zero, so that only the advice speaks."""
        for index, layer in enumerate(self.network.table[:-1]):
            sources, size = layer[dense.SOURCES], layer[dense.UNITS]
            active = self.task.slots.size if index == 0 else sources
            weights = random.uniform(-1, 1, (sources + 1, size)) / np.sqrt(active)
            if index == 0:
                weights[-1] = random.uniform(-1, 1, size) * self.settings.bias_init
            self.network.set_layer(index, weights)

    def _strides(self) -> Strides:
        """Step sizes under which a threshold moves by a share of its input's range, whatever that is."""
        layout, settings = self.network.layout, self.settings
        wiring, units = layout.wiring, len(self.network.advice.units)
        to_action, crowd = layout.nodes >= units, np.diff(wiring.starts)[layout.nodes]
        sweep = np.maximum(layout.sweep, 1.0)
        size = np.where(
            to_action,
            settings.action_pace / settings.gain / np.sqrt(np.maximum(1, crowd / 8)),
            settings.condition_pace * sweep[layout.nodes],
        )
        fuzzy = [unit.kind == "fuzzy" for unit in self.network.advice.units]
        wiring.reach[:units] = fuzzy * np.minimum(0.25, 10 / sweep[:units])
        return Strides(
            first_rows=int(self.network.table[1, dense.PANEL]),
            first_size=min(1.0, (12 / self.task.slots.size) ** 0.5),
            first_decay=min(10.0, self.task.slots.size / 33),
            size=size / layout.span * wiring.pace,
            centre=layout.centre * ~to_action,
            decay=settings.advice_decay * to_action * wiring.pace,
        )

    def link(self, linked: Linked) -> None:
        new = self.network.relink(linked)
        network, memory = self.network, self.state.memory
        if linked.added or linked.removed:
            self._start_probation(new, withdrawn=bool(linked.removed))
            memory = memory._replace(
                state=np.zeros((len(memory.facts), 1 + len(network.layout.states)), np.float32)
            )
            if memory.marks[0].written:
                view = network.view(1)
                bind(reread, memory, network.net, ONLINE, view)(memory, network.net, ONLINE, view)
        batch = network.batch(self.settings.batch, packed=True)
        self.state = self.state._replace(memory=memory, batch=batch, strides=self._strides())

    def _start_probation(self, new: NDArray[np.bool_], withdrawn: bool) -> None:
        """New advice acts at once, and the policy goes back to what it was if that scores worse."""
        net, now = self.network.net, self.state.standings[0]
        to_action = self.network.layout.nodes >= len(self.network.advice.units)
        for weights in (net.links, net.dense, net.standard):
            weights[CHALLENGER] = weights[POLICY]
            if not now.probation:
                weights[FALLBACK] = weights[POLICY]
        net.links[FALLBACK, new & to_action & (net.wiring.pace > 0)] = 0
        if withdrawn:  # the policy that earned the record is gone
            now.held, now.held_sum, now.held_squares = 0, 0, 0
        now.probation, now.advised, now.counts = now.held > 0, True, False
        now.new, now.new_sum, now.new_squares = 0, 0, 0

    def memory(self) -> dict[str, NDArray[Any]]:
        state = self.state
        own = {"seen": state.seen, "whims": state.whims, "tally": state.tally, "standings": state.standings}
        return own | state.memory._asdict()

    def used(self, name: str, array: NDArray[Any]) -> NDArray[Any]:
        marks = self.state.memory.marks
        return array[: marks[0].written] if name in Memory._fields and array is not marks else array

    def in_reward_units(self, q: Doubles) -> Doubles:
        return q / float(self.state.tally[0].unit)
