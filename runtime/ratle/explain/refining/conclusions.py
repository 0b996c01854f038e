"""What a new branch or a new rule might conclude."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ratle.explain.refining.arithmetic import linear_fits
from ratle.explain.refining.features import Feature
from ratle.explain.refining.regret import Evaluated, Regret
from ratle_ir import Delta, logic
from ratlec import printer
from ratlec.expression_printer import number

#: How many named actions are tried, and how many fixed values of a numeric one, or arrays to pick by.
MOST_ACTIONS, MOST_VALUES = 4, 2


def conclusions_for(now: Evaluated, regret: Regret, features: Sequence[Feature]) -> list[str]:
    """Those that could save the most regret, as source text."""
    delta = now.program.delta
    if delta.controls:
        return list(dict.fromkeys(_settings(now, regret, features)))
    saved = np.bincount(regret.best, now.regret, len(delta.actions))
    best = [at for at in np.argsort(-saved, kind="stable")[:MOST_ACTIONS] if saved[at] > 0]
    return [*(printer.action(logic.Do((delta.actions[at].name,))) for at in best), *picks(delta)]


def picks(delta: Delta) -> Iterator[str]:
    """From an array of actions, the one where an array of inputs of that size is least or greatest."""
    arrays = Counter(x.name.partition("[")[0] for x in delta.actions if "[" in x.name and "," not in x.name)
    for array, size in arrays.items():
        inputs = [x for x in delta.inputs if x.shape == (size,) and x.type != "one_of"][:MOST_VALUES]
        yield from (f"{array}[{pick}({x.name})]" for x in inputs for pick in ("ARGMIN", "ARGMAX"))


def _settings(now: Evaluated, regret: Regret, features: Sequence[Feature]) -> Iterator[str]:
    """For each control, linear fits to the policy's values, and the commonest that the advice misses."""
    wrong = now.regret > 0
    for control, wanted in zip(now.program.delta.controls, regret.controls, strict=True):
        for constant, terms in linear_fits(control, wanted, 0 * wanted, np.ones(len(wanted), bool), features):
            yield f"SET {control.name} = {number(constant)}{terms}".replace("= 0 + ", "= ")
        for value, count in Counter(wanted[wrong].tolist()).most_common(MOST_VALUES):
            if count > 1:
                yield f"SET {control.name} = {number(value)}"
