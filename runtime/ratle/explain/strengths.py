"""A rule's strength as it was given, and as its trained links now have it."""

from collections import defaultdict

import numpy as np

from ratle.explain.parts import Parts, owners
from ratle_ir import Delta, Link


class Strengths:
    def __init__(self, trained: Delta, actions: int) -> None:
        self._actions = actions
        self._trained: dict[str, list[Link]] = defaultdict(list)
        for link, rules in owners(trained):
            for rule in rules:
                self._trained[rule].append(link)

    def of(self, parts: Parts) -> tuple[float, float]:
        """Its STRENGTH, and the one that would set its actions as far apart as its links now do.

        For a Soar rule they are its value, then and now.
        """
        trained = self._trained[parts.rule.id]
        if parts.is_valued:
            own = [link.weight for link in trained if not link.added]
            return float(np.mean([link.weight for link in parts.actions])), float(np.mean(own))
        if given := sum(link.weight for link in parts.actions if link.value is not None):
            return parts.rule.strength, parts.rule.strength * sum(link.weight for link in trained) / given
        sources = {source: at for at, source in enumerate(dict.fromkeys(x.source for x in parts.actions))}
        targets: dict[str, int] = {}
        weights = np.zeros((2, len(sources), self._actions))
        for when, links in enumerate((parts.actions, trained)):
            for link in (link for link in links if link.source in sources):
                weights[when, sources[link.source], targets.setdefault(link.target, len(targets))] += (
                    link.weight
                )
        then, now = weights - weights.mean(2, keepdims=True)
        ratio = (then * now).sum() / (then * then).sum() if then.any() else 1.0
        return parts.rule.strength, parts.rule.strength * float(ratio)
