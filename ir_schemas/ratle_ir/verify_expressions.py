"""Checks that an expression is whole, names only what is declared, and is not too much work."""

import math
from collections.abc import Iterable, Mapping
from itertools import chain

from ratle_ir.delta import Input, Parameter
from ratle_ir.errors import DeltaError
from ratle_ir.expressions import Aggregate, Call, Category, Element, Expression, children
from ratle_ir.operators import OPERATORS

#: Levels of expressions inside one another, and of loops.
MAX_NESTING, MAX_LOOPS = 210, 16

#: The elements of an array, and the combinations that loops inside one another run through.
MAX_ELEMENTS = 1_000_000

#: The values that all of a delta's loops read at one step. What no loop variable changes counts once,
#: and so does an aggregate that comes again.
MAX_WORK = 10_000_000


class ExpressionChecker:
    """Knows the parameters and inputs that it has been given, or told to `declare`."""

    def __init__(self, parameters: Iterable[Parameter] = (), inputs: Iterable[Input] = ()) -> None:
        self._scalars: set[str] = set()
        self._checked: set[Aggregate] = set()
        self._arrays: dict[str, Input] = {}
        self.work = 0
        for item in chain[Input | Parameter](parameters, inputs):
            self.declare(item)

    def declare(self, item: Input | Parameter) -> None:
        if isinstance(item, Parameter):
            self._scalars.add(f"param:{item.name}")
        elif item.shape:
            self._arrays[item.name] = item
        else:
            self._scalars.add(f"input:{item.name}")

    def check(self, node: Expression, loops: Mapping[str, int] = {}, depth: int = 0) -> set[str]:
        """Raise DeltaError, or return the loops that it reads. `loops` has the size of each around it."""
        if isinstance(node, str):
            if node not in self._scalars and node not in loops:
                raise DeltaError(
                    f"`{node}` is no parameter, loop variable or earlier input that is one number"
                )
            return {node} if node in loops else set()
        if isinstance(node, float | int | Category):
            if not math.isfinite(node.number if isinstance(node, Category) else node):
                raise DeltaError("an expression holds a number that is not finite")
            return set()
        own = {f"index:{loop.name}": loop.size for loop in node.loops} if isinstance(node, Aggregate) else {}
        if depth > MAX_NESTING or len(loops) + len(own) > MAX_LOOPS:
            raise DeltaError("an expression nests too deeply")
        if fault := self._fault(node, loops):
            raise DeltaError(fault)
        if isinstance(node, Aggregate) and not loops:
            if node in self._checked:
                return set()
            self._checked.add(node)
        inner, read = {**loops, **own} if own else loops, set(own)
        for child in children(node):
            read |= self.check(child, inner, depth + 1)
        if read:
            self._spend(math.prod(max(1, inner[name]) for name in read), len(children(node)))
        return read - own.keys()

    def _spend(self, combinations: int, operands: int) -> None:
        self.work += combinations * operands
        if combinations > MAX_ELEMENTS:
            raise DeltaError(f"loops may run through at most {MAX_ELEMENTS:,} combinations")
        if self.work > MAX_WORK:
            raise DeltaError(f"a delta's loops may read at most {MAX_WORK:,} values at each step")

    def _fault(self, node: Call | Element | Aggregate, loops: Mapping[str, int]) -> str | None:
        if isinstance(node, Call):
            if (entry := OPERATORS.get(node.operator)) is None:
                return f"there is no operator `{node.operator}`"
            extra = len(node.arguments) - entry.arity
            return (
                None
                if extra == 0 or (extra > 0 and entry.chains)
                else f"`{node.operator}` takes {entry.arity} values"
            )
        if isinstance(node, Element):
            if (array := self._arrays.get(node.input)) is None:
                return f"there is no earlier array `{node.input}`"
            return (
                None
                if len(node.indices) in (1, len(array.shape))
                else f"`{array.name}` has {len(array.shape)} axes"
            )
        if not node.loops or (len(node.loops) > 1 and node.operator.startswith("ARG")):
            return f"{node.operator} has {len(node.loops)} loops"
        if len({*loops, *(f"index:{loop.name}" for loop in node.loops)}) < len(loops) + len(node.loops):
            return "a loop has the same variable as one around it"
        if any(max(abs(loop.first), abs(loop.last)) > 2**31 for loop in node.loops):
            return "a loop's ends must be within 2**31 of 0"
        return None
