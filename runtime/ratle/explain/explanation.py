"""The reasons for one choice, and their table."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ratle.explain.parts import spanning
from ratle.kernels.jit import Doubles

#: A table has the best so many actions.
MOST_COLUMNS = 9


@dataclass(frozen=True)
class Explanation:
    """Each array has an entry for each action, and `q` is `rest` plus every rule's share.

    Each combination of INTEGER controls is an action. Real controls are all one, whose Q says nothing.
    """

    actions: tuple[str, ...]
    action: str | None  # the one that `predict` takes, if any is legal
    q: Doubles  # in the environment's rewards
    rules: dict[str, Doubles]  # by the rule's id
    rest: Doubles
    firing: tuple[str, ...]  # the ids of the rules that fire, with their conditions as now trained
    forbidden: dict[str, tuple[str, ...]]  # by action: the NEVER rules that mask it
    names: dict[str, str]  # by the rule's id: its name, or else its file and line
    sets: dict[str, dict[str, float]]  # by the rule's id and the control: the value that it sets
    limits: dict[
        str, dict[str, tuple[float, float]]
    ]  # likewise, for real controls: the range that NEVER leaves
    statements: tuple[tuple[str, ...], ...]  # the rules' ids, with those that a FOREACH made together

    def __str__(self) -> str:
        lines = self._table() if len(self.actions) > 1 else []
        for rule, values in self.sets.items():
            lines.append(f"{self.names[rule]} sets {assignments(values)}")
        for rule, ranges in self.limits.items():
            lines += [
                f"{self.names[rule]} keeps {x} in [{low:.4g}, {high:.4g}]"
                for x, (low, high) in ranges.items()
            ]
        masked: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for action, rules in self.forbidden.items():
            masked[rules].append(action)
        for rules, actions in masked.items():
            subject = f"{actions[0]} is" if len(actions) == 1 else f"{_listed(actions)} are"
            lines.append(f"{subject} forbidden by {', '.join(self.names[rule] for rule in rules)}")
        return "\n".join([*lines, f"Best: {self.action}" if self.action else "No action is legal"])

    def _table(self) -> list[str]:
        ranks = [
            (name != self.action, -q, at)
            for at, (name, q) in enumerate(zip(self.actions, self.q, strict=True))
        ]
        columns = sorted(rank[-1] for rank in sorted(ranks)[:MOST_COLUMNS])
        rows = [*self._rows(), ("the rest", self.rest), ("Q", self.q)]
        left, width = (
            max(len(name) for name, _ in rows),
            max(10, *(len(self.actions[at]) for at in columns)) + 2,
        )
        lines = [" " * left + "".join(f"{self.actions[at]:>{width}}" for at in columns)]
        lines += [f"{name:<{left}}" + "".join(f"{x:>{width}.4g}" for x in row[columns]) for name, row in rows]
        hidden = len(self.actions) - len(columns)
        return lines + [f"These are the best {len(columns)} of {len(self.actions):,} actions."] * bool(hidden)

    def _rows(self) -> Iterator[tuple[str, Doubles]]:
        """A row for each statement that fires or has a share worth noticing."""
        noticeable, firing = 1e-3 * np.ptp(self.q), set(self.firing)
        for rules in self.statements:
            if shown := [x for x in rules if x in firing or np.abs(self.rules[x]).max() > noticeable]:
                yield (
                    spanning([self.names[rule] for rule in shown]),
                    np.sum([self.rules[x] for x in rules], 0),
                )


def assignments(values: Mapping[str, float]) -> str:
    return ", ".join(f"{control} = {value + 0.0:.6g}" for control, value in values.items())


def _listed(actions: Sequence[str]) -> str:
    return "; ".join(actions) if len(actions) <= 3 else f"{actions[0]} and {len(actions) - 1:,} more"
