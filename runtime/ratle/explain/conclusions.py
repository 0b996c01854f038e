"""What some of the advice's links conclude on their own, by the reference evaluator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ratle.advice.layout import inputs_behind
from ratle.advice.slots import named_inputs
from ratle.kernels.jit import Doubles, Flags, Integers
from ratle.network.model import Network
from ratle_ir import Link
from ratle_ir.evaluator import Step, evaluate
from ratle_ir.expressions import references


class Concluded(NamedTuple):
    """The fields of `ratle_ir.evaluator.Step`, by the agent's actions."""

    scores: Doubles  # [action, row]
    votes: Doubles  # [action, row]
    legal: Flags  # [action, row]
    targets: Doubles  # [control, row]
    bounds: Doubles  # [(least, most), real control, row]


class Conclusions:
    """For rows of `slots`, in which a network has computed the `cells` that the links start from."""

    def __init__(self, network: Network, slots: Doubles, cells: Mapping[str, NDArray[Any]]) -> None:
        advice, self._cells, self._size = network.advice, cells, len(slots)
        read = (name for link in advice.links if link.value is not None for name in references(link.value))
        inputs = tuple(inputs_behind(advice.inputs, read))
        self._inputs = named_inputs(inputs, network.slots, slots)
        self._vocabulary = advice.model_copy(update={"inputs": inputs, "units": ()})
        #: [part, action]: the evaluator's options that make up each action.
        self._options: Any = (
            np.arange(len(advice.actions))[None] if advice.actions else np.zeros((0, network.actions), int)
        )
        if advice.controls and not advice.is_continuous:
            sizes = [int(control.high - control.low) + 1 for control in advice.controls]
            self._options = np.indices(sizes).reshape(len(sizes), -1) + np.cumsum([0, *sizes[:-1]])[:, None]

    def any_fires(self, sources: Sequence[str]) -> Flags:
        fired = np.zeros(self._size, bool)
        for source in sources:
            fired |= self._cells[source] > 0.5
        return fired

    def of(self, links: Sequence[Link], rows: Integers | None = None) -> Concluded:
        """What these links conclude in some of the rows, which must not be none, or else in all."""
        step, options = self._evaluated(links, np.arange(self._size) if rows is None else rows), self._options
        count = len(step.scores)
        return Concluded(
            scores=step.scores.T[options].sum(0),
            votes=step.votes.T[options].sum(0),
            legal=step.legal.T[options].all(0),
            targets=np.reshape([*step.targets.values()], (-1, count)),
            bounds=np.reshape([*step.bounds.values()], (-1, 2, count)).swapaxes(0, 1),
        )

    def _evaluated(self, links: Sequence[Link], rows: Integers) -> Step:
        """The sources reach the evaluator as memory, so that it needs none of the units."""
        memory = {f"known:{link.source}": self._cells[link.source][rows] for link in links}
        links = tuple(replace(link, source=f"known:{link.source}") for link in links)
        inputs = {"": rows} | {name: values[rows] for name, values in self._inputs.items()}
        return evaluate(self._vocabulary.model_copy(update={"links": links}), inputs, memory)
