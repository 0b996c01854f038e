"""The `replay` learner: its network, and the arrays that its kernels work on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ratle.advice.linker import Linked
from ratle.envs.task import Task
from ratle.kernels.jit import Doubles, Integers, Record, bind
from ratle.learners.base import Learner
from ratle.learners.bounds import Bound, memory_bounds
from ratle.learners.memory import Memory, new_memory, reread
from ratle.learners.replay import state
from ratle.learners.replay.arrays import model_for, strides_for
from ratle.learners.replay.selection import SEARCH, SELECTIONS, SOFT, Selector
from ratle.learners.replay.settings import ReplaySettings
from ratle.learners.replay.state import COPIES, ONLINE, SPARES
from ratle.learners.replay.step import Replay
from ratle.learners.stepping import Rollout
from ratle.network import dense
from ratle.network.model import Architecture, Network
from ratle_ir import ADVICE_WEIGHT

#: The most that the replay's observations may fill, in bytes.
MEMORY_BUDGET = 100_000_000
#: Unless `updates` is set, so many more than one are made for each step at first.
EARLY_UPDATES = 3.0


class ReplayLearner(Learner):
    Settings = ReplaySettings
    settings: ReplaySettings
    state: Replay

    def __init__(self, settings: ReplaySettings, task: Task, actions: int, seed: int) -> None:
        super().__init__(settings, task, actions, seed)
        architecture = Architecture(
            hidden=(settings.hidden,) * settings.layers,
            activations=(dense.RECTIFIED,) * (settings.layers - 1) + (dense.NORMALIZED,),
            shared_output=True,
            copies=COPIES,
            spares=SPARES,
            gain=settings.prior / ADVICE_WEIGHT,
            extra_links=settings.extra_links,
            inner_links=True,
        )
        self.network, self._random = Network(task.slots, actions, architecture), np.random.default_rng(seed)
        self.network.initialize_hidden(self._random)  # with outputs of zero, so that only the advice speaks
        self.selector = Selector(settings, self.network, seed)
        rows = max(min(settings.capacity, MEMORY_BUDGET // (4 * task.slots.size)), 2 * settings.batch)
        self.state = Replay(
            memory=new_memory(rows - rows % task.players, task.slots.size, actions, task.players),
            batch=self.network.batch(settings.batch, packed=True),
            strides=strides_for(self.network, settings),
            model=model_for(self.network, settings, self._random),
            rows=np.zeros(settings.batch, np.int64),
            odds=np.zeros((2, actions)),
            seen=np.zeros((3, task.slots.size)),
            repeats=np.zeros((task.players, 2), np.int64),
            settings=settings.as_record(
                updates=1.0 if settings.updates is None else settings.updates,
                early_updates=EARLY_UPDATES * (settings.updates is None),
                discount=-1.0 if settings.discount is None else settings.discount,
            ),
            fitted=state.fitted(),
            episode=state.episode(),
            how=SELECTIONS[0].copy(),
        )

    @property
    def tested(self) -> Record:
        return SELECTIONS[self.selector.status[0]["policy_choice"]]

    def begin(self, rollout: Rollout) -> None:
        self.selector.set_cut(rollout.clock[0])

    def between_episodes(self, rollout: Rollout) -> None:
        self.selector.between_episodes(self.state, rollout.clock[0])

    def metrics(self) -> dict[str, Any]:
        fitted, status = self.state.fitted[0], self.selector.status[0]
        return {
            "loss": fitted["loss"] / fitted["unit"] ** 2 if fitted["updates"] else None,
            "policy_changes": status["changes"],
            "changed_at": status["changed_at"] if status["changes"] else None,
        }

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
        self.state = self.state._replace(model=model_for(network, self.settings, self._random))

    def link(self, linked: Linked) -> None:
        network, memory, new = self.network, self.state.memory, self.network.relink(linked)
        if (
            linked.added
            or linked.removed
            or len(self.selector.mutation) != len(new) + len(network.layout.numbers)
        ):
            self.selector.advised(self.state, new, withdrawn=bool(linked.removed))
            memory = memory._replace(
                state=np.zeros((len(memory.facts), 1 + len(network.layout.states)), np.float32)
            )
            if memory.marks[0].written:
                view = network.view(1)
                bind(reread, memory, network.net, ONLINE, view)(memory, network.net, ONLINE, view)
        batch = network.batch(self.settings.batch, packed=True)
        self.state = self.state._replace(
            memory=memory, batch=batch, strides=strides_for(network, self.settings)
        )

    def memory(self) -> dict[str, NDArray[Any]]:
        own, model, selector = self.state, self.state.model, self.selector
        return {
            **{name: getattr(own, name) for name in ("seen", "repeats", "fitted", "episode", "how")},
            **{name: getattr(selector, name) for name in ("status", "tests", "spent", "mutation")},
            "model": model.net.dense,
            "model_standard": model.net.standard,
            "model_changes": model.changes,
            "model_errors": model.errors,
            **own.memory._asdict(),
        }

    def used(self, name: str, array: NDArray[Any]) -> NDArray[Any]:
        marks = self.state.memory.marks
        return array[: marks[0].written] if name in Memory._fields and array is not marks else array

    def bounds(self) -> list[Bound]:
        own, status, last_action = self.state, self.selector.status, max(self.network.actions - 1, 0)
        return [
            *memory_bounds(own.memory, self.task.players, last_action),
            Bound("fitted.cursor", own.fitted["cursor"], high=own.memory.marks[0].written),
            Bound("fitted.owed", own.fitted["owed"], high=1),
            Bound("fitted.rewards", own.fitted["rewards"], high=own.memory.marks[0].written),
            Bound("episode.weights", own.episode["weights"], high=COPIES - 1),
            Bound("repeats", own.repeats[:, 0], high=last_action),
            Bound("status.failures", status["failures"]),
            Bound("status.activity", status["activity"], high=SEARCH),
            Bound("status.longest", status["longest"]),
            Bound("status.mutations", status["mutations"]),
            *(
                Bound(f"status.{name}", status[name], high=SOFT)
                for name in ("policy_choice", "candidate_choice")
            ),
        ]

    def in_reward_units(self, q: Doubles) -> Doubles:
        return q / float(self.selector.status[0]["policy_unit"])
