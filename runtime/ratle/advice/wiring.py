"""Linked advice as arrays: the one layout that every back end computes.

Every value has a cell: the constant 1, the last action, the state, the inputs that advice reads,
the units, and last the totals of each action, of each action's mask, and of the reward. Units and
totals are nodes. A node's links are stored together, and its first one, from the 1, is its bias.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ratle.kernels.jit import Doubles, Integers

ONE, TAKEN = 0, 1
#: A node's activation.
SUM, SMOOTH, STEP = range(3)
#: The instructions that compute derived inputs. NUMBER, CELL and KEEP have an operand.
NUMBER, CELL, KEEP, SQRT, ABS, NEG, ADD, SUBTRACT, MULTIPLY, DIVIDE, DIV, MOD, ATAN2 = range(13)


class Wiring(NamedTuple):
    """How the advice's units are connected. Only linking changes it."""

    actions: int
    units: int  # the nodes that are units. The first action's total is the next
    first: int  # the first node's cell
    starts: NDArray[np.uint32]  # [node]: where its links start; one more entry ends the last
    sources: NDArray[np.uint32]  # [link]: the cell that it reads
    activations: Integers  # [node]
    given: Doubles  # [link]: the weight that it arrived with
    reach: Doubles  # [node]: how far outside its band a fuzzy unit still learns; 0 is exact calculus
    rate_factor: Doubles  # [link]: a factor on its gradient; 0 freezes it
    remembered: Integers  # [state]: the cell whose last value it holds
    reads: Integers  # [input, (cell, slot)], for inputs that are slots
    program: Doubles  # [instruction, (code, operand)], for derived inputs
