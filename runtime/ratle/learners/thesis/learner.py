"""The `thesis` learner: its settings, and the arrays that its kernel works on."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ratle.advice.linker import Linked
from ratle.envs.task import Task
from ratle.kernels.jit import Doubles, Integers, Record, record
from ratle.learners.base import Learner, Settings
from ratle.learners.bounds import Bound, memory_bounds
from ratle.learners.memory import new_memory
from ratle.learners.thesis.step import ACTIONS, DORMANT, ONLINE, SEQUENCES, Thesis
from ratle.network import dense
from ratle.network.acting import selection
from ratle.network.forward import POLICY
from ratle.network.model import Architecture, Network

#: For each kind of replay: its method, and the steps that memory holds for each thing that it saves.
_REPLAYS = {"none": (ONLINE, 0), "actions": (ACTIONS, 2), "sequences": (SEQUENCES, 64)}


class ThesisSettings(Settings):
    discount: float = Field(0.9, ge=0, le=1, description="what a reward is worth one step earlier")
    rate: float = Field(0.15, ge=0, description="the step size of backpropagation")
    hidden: int = Field(15, ge=1, le=4096, description="sigmoid units in the hidden layer")
    initial_weight: float = Field(0.1, ge=0, description="weights start at random within this of zero")
    temperature: float = Field(0.215, ge=0, description="of Boltzmann choice among the Q values, in training")
    test_temperature: float = Field(0.04, ge=0, description="the same in the policy; 0 takes the best")
    extra_links: int = Field(
        12, ge=0, description="the most near-zero links into and out of a unit of advice"
    )
    strawman: bool = Field(
        False, description="follow advice where it applies, unrefined, and learn elsewhere"
    )
    replay: Literal["none", "actions", "sequences"] = Field(
        "none",
        description="train on the last steps after each step, or on the last sequences after each reward",
    )
    replay_size: int = Field(250, ge=1, le=10_000, description="how many steps or sequences replay saves")
    extra_hidden: int = Field(0, ge=0, le=4096, description="hidden units that join in mid-training")
    extra_hidden_at: int = Field(1000, ge=0, description="after how many episodes they join")


class ThesisLearner(Learner):
    Settings = ThesisSettings
    settings: ThesisSettings
    state: Thesis

    def __init__(self, settings: ThesisSettings, task: Task, actions: int, seed: int) -> None:
        super().__init__(settings, task, actions, seed)
        obey = settings.strawman
        architecture = Architecture(
            hidden=(settings.hidden + settings.extra_hidden,),
            activations=(dense.SIGMOID,),
            gain=0.0 if obey else 1.0,
            extra_links=0 if obey else settings.extra_links,
        )
        self.network = Network(task.slots, actions, architecture)
        self._initialize_weights(np.random.default_rng(seed))
        self._scale_inputs()
        self._tested = selection(temperature=settings.test_temperature, obey=obey, squashed=True)
        method, steps = _REPLAYS[settings.replay]
        rows = (2 + steps * settings.replay_size) * task.players
        self.state = Thesis(
            memory=new_memory(rows, task.slots.size, actions, task.players),
            batch=self.network.batch(max(2, task.players)),
            taken=np.zeros(task.players, np.int64),
            saved=np.zeros((settings.replay_size, 2), np.int64),
            order=np.zeros(settings.replay_size, np.int64),
            method=method,
            settings=settings.as_record(),
            tally=record(stretches=0, start=0, rewards=0.0, unit=1.0),
            exploring=selection(temperature=settings.temperature, obey=obey, squashed=True),
        )

    @property
    def tested(self) -> Record:
        return self._tested

    def _initialize_weights(self, random: np.random.Generator) -> None:
        for index, layer in enumerate(self.network.table):
            shape = layer[dense.SOURCES] + 1, layer[dense.UNITS]
            weights = random.uniform(-1, 1, shape) * self.settings.initial_weight
            if index == 0:
                weights[-1, self.settings.hidden :] = DORMANT
            self.network.set_layer(index, weights)

    def _scale_inputs(self) -> None:
        """The hidden layer sees each slot as a share of its bound, where the space states a real one."""
        bounds = np.maximum(np.abs(self.task.slots.low), np.abs(self.task.slots.high))
        self.network.net.standard[POLICY, 1] /= np.where((bounds > 0) & (bounds < 1e6), bounds, 1.0)

    def encode(self, named: Integers) -> None:
        """The step that is being held keeps its features and activations."""
        network, held = self.network, self.state.batch
        if (moved := network.encode(named)) is not None:
            layers, old = network.batch(len(held.q)).layers, held.layers
            layers.values[:, moved] = old.values[:, : len(moved)]
            layers.values[:, layers.table[0, dense.UNIT] :] = old.values[:, old.table[0, dense.UNIT] :]
            self.state = self.state._replace(batch=held._replace(layers=layers))

    def link(self, linked: Linked) -> None:
        """Steps already made keep their activations and state. New units played no part in them."""
        network, memory, held, old = self.network, self.state.memory, self.state.batch, self.network.layout
        network.relink(linked)
        layout = network.layout
        layout.wiring.rate_factor[:] /= (layout.span + np.abs(layout.centre)) ** 2
        batch = network.batch(len(held.q))._replace(q=held.q, layers=held.layers)
        for reference in layout.cells.keys() & old.cells.keys():
            batch.cells.values[:, layout.cells[reference]] = held.cells.values[:, old.cells[reference]]
            batch.cells.sums[:, layout.cells[reference]] = held.cells.sums[:, old.cells[reference]]
        state = np.zeros((len(memory.facts), 1 + len(layout.states)), np.float32)
        state[:, 0] = memory.state[:, 0]
        for at, unit in enumerate(layout.states, 1):
            if unit in old.states:
                state[:, at] = memory.state[:, 1 + old.states.index(unit)]
        self.state = self.state._replace(memory=memory._replace(state=state), batch=batch)

    def memory(self) -> dict[str, NDArray[Any]]:
        state, held = self.state, self.state.batch
        retained: dict[str, NDArray[Any]] = {
            "taken": state.taken,
            "q": held.q,
            "hidden": held.layers.values,
            "cells": held.cells.values,
            "sums": held.cells.sums,
        }
        return retained | {"saved": state.saved, "tally": state.tally} | state.memory._asdict()

    def bounds(self) -> list[Bound]:
        state, written = self.state, self.state.memory.marks[0].written
        return [
            *memory_bounds(state.memory, self.task.players, max(self.network.actions - 1, 0)),
            Bound("tally.start", state.tally["start"], high=written),
            Bound("tally.stretches", state.tally["stretches"]),
            Bound("saved", state.saved, high=written),
        ]

    def in_reward_units(self, q: Doubles) -> Doubles:
        return np.tanh(q / 2) / float(self.state.tally[0].unit)
