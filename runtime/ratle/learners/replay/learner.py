"""The `replay` learner: its settings, and the arrays that its kernel works on."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ratle.advice.linker import Linked
from ratle.envs.task import Task
from ratle.kernels.jit import Doubles, Integers, Record, bind
from ratle.kernels.simd import WIDTH
from ratle.learners.base import Learner, Settings
from ratle.learners.bounds import Bound, memory_bounds
from ratle.learners.memory import Memory, new_memory, reread
from ratle.learners.replay.adam import COPIES, FALLBACK, ONLINE, SPARES, Strides
from ratle.learners.replay.dynamics import foreseeable, new_effects
from ratle.learners.replay.stage import new_stage
from ratle.learners.replay.state import tally
from ratle.learners.replay.step import Replay
from ratle.learners.replay.trials import DEFENDING, LONGEST_BOUT, shelve, standings
from ratle.network import dense
from ratle.network.acting import selection
from ratle.network.model import Architecture, Network

#: The most that the replay's observations may fill, in bytes.
MEMORY_BUDGET = 100_000_000
#: From the IR's links to the network's units, so that a link of 2 is worth three usual rewards.
GAIN = 0.15
DISCOUNT, FORESIGHT = 0.99, 8.0
#: Where every input is discrete, one state teaches nothing about another, so ε is so many times larger.
UNRELATED = 2.0
#: There, tried actions are marked in a table of at most so many entries.
TRIES = 2**17
#: ANDs, ORs and the like learn at this share of the rate of comparisons.
LOGIC_PACE = 0.3
#: With more inputs than this, what reads them could memorize its replay. So the first layer and the
#: advice's conditions learn slower, and the layer decays.
FEW_INPUTS = 12
#: A hidden layer's units. Imagined steps can feed a wider one, of so many for each input.
NARROWEST, WIDEST, FOR_EACH = 64, 128, 16


class ReplaySettings(Settings):
    discount: float | None = Field(None, ge=0, le=1, description="the discount; if unset, it rises to 0.99")
    hidden: int | None = Field(
        None, ge=1, le=4096, description="units in each hidden layer; if unset, 64 to 128"
    )
    layers: int = Field(2, ge=1, le=8, description="hidden layers")
    batch: int = Field(64, ge=WIDTH, le=4096, multiple_of=WIDTH, description="old steps in each update")
    updates: float | None = Field(
        None, ge=0, le=1000, description="updates for each step; if unset, it falls to 1"
    )
    rate: float = Field(1e-3, ge=0, description="Adam's first rate, which falls to a tenth")
    averaging: float = Field(0.1, gt=0, le=1, description="how fast the averaged weights follow, at first")
    capacity: int = Field(100_000, ge=1000, description="steps kept for replay, within 100 MB")
    lookahead: float = Field(0.95, ge=0, le=1, description="the largest λ of the returns")
    exploring: float = Field(0.7, ge=0, lt=1, description="the share of steps in episodes that explore")
    epsilon: float = Field(
        0.07,
        ge=0,
        le=1,
        description="the chance of a random action in those, which falls from 1.5 to 0.5 times this",
    )
    imagining: float = Field(0.6, ge=0, description="the weight of imagined steps, against real ones")
    loyalty: float = Field(0.07, ge=0, description="the share of its given weight that a link adds in play")
    condition_rate: float = Field(0.4, ge=0, description="how fast conditions learn, as a share of `rate`")
    extra_links: int = Field(8, ge=0, description="the most near-zero links into, and out of, a new unit")
    advice_decay: float = Field(
        0.0, ge=0, lt=1, description="the share of a link to an action lost in an update"
    )


class ReplayLearner(Learner):
    Settings = ReplaySettings
    settings: ReplaySettings
    state: Replay

    def __init__(self, settings: ReplaySettings, task: Task, actions: int, seed: int) -> None:
        super().__init__(settings, task, actions, seed)
        width = min(max(FOR_EACH * task.slots.size * foreseeable(task.slots, actions), NARROWEST), WIDEST)
        tabular = bool(task.slots.discrete.all())
        architecture = Architecture(
            hidden=(settings.hidden or width,) * settings.layers,
            activations=(dense.RECTIFIED,) * (settings.layers - 1) + (dense.NORMALIZED,),
            shared_output=True,
            copies=COPIES,
            spares=SPARES,
            gain=GAIN,
            extra_links=settings.extra_links,
            inner_links=True,
        )
        self.network = Network(task.slots, actions, architecture)
        random = self._random = np.random.default_rng(seed)
        self.network.initialize_hidden(random)  # with outputs of zero, so that only the advice speaks
        rows = max(min(settings.capacity, MEMORY_BUDGET // (4 * task.slots.size)), 2 * settings.batch)
        rows -= rows % task.players
        places = TRIES // max(actions, 1) if tabular and settings.epsilon else 0
        effects = new_effects(self.network, settings.batch, random)
        self.state = Replay(
            memory=new_memory(rows, task.slots.size, actions, task.players),
            batch=self.network.batch(settings.batch, packed=True),
            strides=self._strides(),
            leads=self._leads(),
            effects=effects,
            stage=new_stage(effects.changes.shape[1], actions, task.players),
            rows=np.zeros(settings.batch, np.int64),
            seen=np.zeros((3, task.slots.size)),
            whims=np.zeros((task.players, 2), np.int64),
            tried=np.zeros((places, actions), bool),
            owners=np.zeros(places),
            settings=settings.as_record(),
            tally=tally(),
            standings=standings(),
            greedy=selection(),
            literal=selection(obey=True, epsilon=1.0),
            updates=1.0 if settings.updates is None else settings.updates,
            epsilon=settings.epsilon * (UNRELATED if tabular else 1.0),
            eager=settings.updates is None,
            discount=DISCOUNT if settings.discount is None else settings.discount,
            foresight=FORESIGHT if settings.discount is None else math.inf,
        )

    @property
    def tested(self) -> Record:
        """Until weights that have learned replace it, the advice is followed as `advice-only` follows it."""
        return self.state.literal if self.state.standings["raw"][0] else self.state.greedy

    def _strides(self) -> Strides:
        """Step sizes under which a threshold moves by a share of its input's range, whatever that is.

        The changes of many links to one action, or of many conditions, add up, so each is slower.
        """
        layout, settings = self.network.layout, self.settings
        wiring, units = layout.wiring, len(self.network.advice.units)
        to_action, crowd = layout.nodes >= units, np.diff(wiring.starts)[layout.nodes]
        first = min(1.0, (FEW_INPUTS / self.task.slots.size) ** 0.5)
        sweep = np.maximum(layout.sweep, 1.0)
        size = np.where(
            to_action,
            1 / GAIN / np.sqrt(np.maximum(1, crowd / 8)),
            settings.condition_rate * first * sweep[layout.nodes] / max(1, units / 8),
        )
        fuzzy = np.array([unit.kind == "fuzzy" for unit in self.network.advice.units], bool)
        size[~to_action] *= np.where(fuzzy, 1, LOGIC_PACE)[layout.nodes[~to_action]]
        wiring.reach[:units] = fuzzy * np.minimum(0.25, 10 / sweep[:units])
        return Strides(
            first_rows=int(self.network.table[1, dense.PANEL]),
            first_size=first,
            first_decay=min(10.0, max(0, self.task.slots.size - FEW_INPUTS) / 32),
            size=size / layout.span * wiring.rate_factor,
            centre=layout.centre * ~to_action,
            decay=settings.advice_decay * to_action * wiring.rate_factor,
        )

    def _leads(self) -> Doubles:
        layout = self.network.layout
        own = np.zeros(len(layout.wiring.given), bool)
        own[layout.link_at] = [
            x.target.startswith(("action:", "set:")) and not x.added for x in self.network.advice.links
        ]
        return self.settings.loyalty * layout.wiring.given * own

    def encode(self, named: Integers) -> None:
        """The dynamics model goes, since the states that it imagines would lie between categories."""
        network = self.network
        if (moved := network.encode(named)) is None:
            return
        if not self.state.memory.marks[0].written:  # With nothing to keep, they start as other features do.
            weights = network.layer(0).copy()
            new = np.setdiff1d(np.arange(network.features), moved)
            weights[new] = self._random.uniform(-1, 1, weights[new].shape) / np.sqrt(network.slots.size)
            network.set_layer(0, weights)
        if self.state.effects.changes.size:
            effects = new_effects(network, self.settings.batch, self._random)
            stage = new_stage(0, network.actions, self.task.players)
            self.state = self.state._replace(effects=effects, stage=stage)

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
        self.state = self.state._replace(
            memory=memory, batch=batch, strides=self._strides(), leads=self._leads()
        )

    def _start_probation(self, new: NDArray[np.bool_], withdrawn: bool) -> None:
        """New advice acts at once, and the policy goes back to what it was if that scores worse."""
        net, now = self.network.net, self.state.standings[0]
        to_action = self.network.layout.nodes >= len(self.network.advice.units)
        if withdrawn:  # the policies that earned the records are gone
            now.held, now.floor_held, now.probation = 0, 0, False
        if now.held and not now.probation:
            bind(shelve, self.state.standings, net)(self.state.standings, net)
        net.links[FALLBACK, new & to_action & (net.wiring.rate_factor > 0)] = 0
        now.held, now.record, now.scatter, now.rejected, now.stale = 0, 0, 0, 0, 0
        stage = self.state.stage.tally[0]
        now.rematches, now.winnings, stage.believed, stage.won_at = 0, 0, False, stage.held_at
        now.probation, now.advised, now.counts, now.bout = now.floor_held > 0, True, False, DEFENDING
        counts = self.state.tally[0]
        counts.advised_at, counts.advised_step = counts.updates, counts.rewards

    def memory(self) -> dict[str, NDArray[Any]]:
        state = self.state
        own = {"seen": state.seen, "whims": state.whims, "tally": state.tally, "standings": state.standings}
        own |= {"tried": state.tried, "owners": state.owners}
        effects = state.effects
        own |= {"model": effects.net.dense, "model_standard": effects.net.standard}
        own |= {"changes": effects.changes, "model_tally": effects.tally}
        own |= {"starts": state.stage.starts, "walls": state.stage.walls, "stage": state.stage.tally}
        return own | state.memory._asdict()

    def used(self, name: str, array: NDArray[Any]) -> NDArray[Any]:
        marks = self.state.memory.marks
        return array[: marks[0].written] if name in Memory._fields and array is not marks else array

    def bounds(self) -> list[Bound]:
        state, last_action = self.state, max(self.network.actions - 1, 0)
        counts, stage = state.tally, state.stage.tally
        return [
            *memory_bounds(state.memory, self.task.players, last_action),
            Bound("tally.cursor", counts["cursor"], high=state.memory.marks[0].written),
            Bound("tally.owed", counts["owed"], high=1),
            Bound("tally.rewards", counts["rewards"]),
            # The work for a step grows without limit if that one is still to come.
            Bound("tally.advised_step", counts["advised_step"], high=counts[0].rewards),
            Bound("stage.bouts", stage["bouts"]),
            Bound("stage.cut_at", stage["cut_at"], high=LONGEST_BOUT),
            Bound("whims", state.whims[:, 0], high=last_action),
        ]

    def in_reward_units(self, q: Doubles) -> Doubles:
        return q / float(self.state.tally[0].unit)
