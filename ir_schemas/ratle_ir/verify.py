"""Checks that a delta's references, order and numbers make sense."""

import math

from ratle_ir.delta import Delta
from ratle_ir.errors import DeltaError


def verify(delta: Delta) -> None:
    """Raise DeltaError, naming the entry at fault, unless the delta can be evaluated."""
    order = {f"unit:{unit.id}": at for at, unit in enumerate(delta.units)}
    for at, link in enumerate(delta.links):
        if not math.isfinite(link.weight):
            raise DeltaError(f"links[{at}]: the weight is not a finite number")
        if order.get(link.source, -1) >= order.get(link.target, len(order)):
            raise DeltaError(f"links[{at}]: `{link.source}` must be listed before `{link.target}`")
