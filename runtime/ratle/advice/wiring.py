"""Linked advice as arrays: the one layout that every back end computes.

Every value has a cell. First come the *leaves*: the constant 1, the last action, the state, the inputs
that links read, the slots that thresholds read, margins and values, and each control's own. Then come
the *nodes*: the units, each control's SET and NEVER, and last the totals of each action, of each action's
mask, and of the reward.
A node's links are stored together, and its first one, from the 1, is its bias.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ratle.kernels.jit import Doubles, Integers, Record, record_type

ONE, TAKEN = 0, 1
#: A node's activation. HARD is a STEP through which gradients pass as through a sigmoid.
SUM, SMOOTH, STEP, HARD = range(4)

#: A control's target where no rule sets it.
SILENT = 1e30

#: The bits of a NEVER's relation: it forbids what is below its value, equal to it, or above it.
BELOW, EQUAL, ABOVE = 1, 2, 4

#: A control. The links into node `node` set it, and those into the next one limit it. Of its cells,
#: `taken` is the source of that name, and `before` was `target` one step ago. A real control's value
#: is `chosen` from `least` to `most`.
CONTROL = record_type(
    low="f8",
    high="f8",
    integer="?",
    node="i8",
    taken="i8",
    before="i8",
    target="i8",
    least="i8",
    most="i8",
    chosen="i8",
)

#: A unit's test, if it is a `thresholds.Threshold`: the cell that it reads, or else ONE, and its margin's.
THRESHOLD = record_type(level="f8", sign="f4", inclusive="f4", cell="u4", margin="u4")


class Wiring(NamedTuple):
    """How the advice's units are connected. Only linking changes it."""

    actions: int
    checked: int  # the leaves that must be finite
    first: int  # the first node's cell
    totals: int  # the node of the first action's total
    starts: NDArray[np.uint32]  # [node]: where its links start; one more entry ends the last
    sources: NDArray[np.uint32]  # [link]: the cell that it reads
    activations: Integers  # [node]
    given: Doubles  # [link]: the weight that it arrived with
    reach: Doubles  # [node]: how far outside its band a fuzzy unit still learns; 0 is exact calculus
    rate_factor: Doubles  # [link]: a factor on its gradient; 0 freezes it
    remembered: Integers  # [state]: the cell whose last value it holds
    reads: Integers  # [input, (cell, slot)], for inputs that are slots
    thresholds: Record  # [node]. The program computes the margins of all other tests
    program: Record  # [instruction], of `program.INSTRUCTION`
    results: Integers  # [result, (cell, register)]: what the program leaves for the nodes
    controls: Record  # [control]
    grid: Doubles  # [action, control]: the value that the action gives an INTEGER control
    operands: Integers  # [link into a control's node, (the cell of its value, its relation)]
