"""Evaluation order."""

from collections.abc import Mapping, Sequence

from ratle_ir import DeltaError


class CycleError(DeltaError):
    def __init__(self, members: Sequence[str]) -> None:
        super().__init__(f"these would depend on each other in a circle: {', '.join(members)}")
        self.members = members


def in_order(reads: Mapping[str, Sequence[str]]) -> list[str]:
    """The keys, each after those that it reads, and otherwise as they stand.

    graphlib would sort level by level, and so reverse near-zero links that need not be.
    """
    done: dict[str, None] = {}
    for start in reads:
        path = {start: iter(reads[start])}
        while path:
            node = next(reversed(path))
            source = next(path[node], None)
            if source is None:
                done[path.popitem()[0]] = None
            elif source in path:
                raise CycleError([*path][[*path].index(source) :])
            elif source not in done:
                path[source] = iter(reads[source])
    return list(done)
