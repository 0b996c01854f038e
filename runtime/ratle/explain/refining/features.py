"""What a new test may read: inputs, their elements and totals, and the teacher's own terms and phrases."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ratle.advice.slots import named_inputs
from ratle.explain.activations import activations
from ratle.explain.network_policy import advice_only
from ratle.explain.refining.edits import appending
from ratle.explain.refining.program import Program
from ratle.explain.refining.regret import Regret
from ratle.kernels.jit import Doubles
from ratle_ir import Input, fold, logic
from ratle_ir.arithmetic import Scope
from ratle_ir.verify_rules import parts_of
from ratlec.linear import is_comparison
from ratlec.printer import Printer

#: How many features are kept: those that say most about the policy's action.
MOST_FEATURES = 200
#: How many of the teacher's phrases are tried, and of a ONE_OF input's values.
MOST_WORDS = 100
#: How many columns of a large array are scored at once.
_COLUMNS = 1_000


@dataclass(frozen=True, eq=False)
class Feature:
    """A number; or a truth, which has a `negation`. `values` are [row]."""

    text: str
    values: Doubles
    whole: bool = False
    negation: str = ""


#: Values as [row, column], and what makes a feature of a column's position and values.
_Block = tuple[NDArray[Any], Callable[[int, Doubles], Feature]]


def inputs_in(program: Program, regret: Regret) -> dict[str, NDArray[Any]]:
    slots = regret.environment.task.slots
    return named_inputs(program.delta.inputs, slots, regret.experience.observations)


def features_of(program: Program, regret: Regret, inputs: dict[str, NDArray[Any]]) -> list[Feature]:
    """In the order of their declarations. Those that never vary, or are not always finite, are left out."""
    scope, targets = Scope(program.delta, inputs), _targets(regret)
    blocks = [*_words(program, regret)]
    for item in program.delta.inputs:
        values = inputs[item.name] if item.formula is None else scope.value(f"input:{item.name}").numbers
        if len(values) == len(regret.best):
            blocks += _blocks(item, values.reshape(len(values), -1))
    scored = (
        (-score, number, first + at)
        for number, (values, _) in enumerate(blocks)
        for first in range(0, values.shape[1], _COLUMNS)
        for at, score in enumerate(_relevance(values[:, first : first + _COLUMNS], targets).tolist())
        if score >= 0
    )
    chosen = sorted(found[1:] for found in heapq.nsmallest(MOST_FEATURES, scored))
    return [blocks[number][1](at, blocks[number][0][:, at].astype(float)) for number, at in chosen]


def _targets(regret: Regret) -> Doubles:
    """[target, row]: the policy's numeric actions, or whether it takes each of its commonest named ones."""
    common = np.argsort(-np.bincount(regret.best))[:16]
    targets = regret.controls if regret.controls.size else regret.best == common[:, None]
    centred = targets - targets.mean(1, keepdims=True)
    return np.asarray(centred / np.maximum(centred.std(1, keepdims=True), 1e-12))


@np.errstate(all="ignore")
def _relevance(values: NDArray[Any], targets: Doubles) -> Doubles:
    """Each column's squared correlations with the targets, summed; or NaN."""
    spread = np.where(np.ptp(values.astype(float), axis=0) > 0, values.var(0, dtype=float), np.nan)
    return np.asarray(((targets @ values / len(values)) ** 2).sum(0) / spread)


def _blocks(item: Input, values: NDArray[Any]) -> Iterator[_Block]:
    array, dot, field = item.name.partition(".")

    def name(at: int) -> str:
        indices = map(int, np.unravel_index(at, item.shape))
        return logic.element_name(array, indices) + dot + field if item.shape else item.name

    def holding(value: str) -> Callable[[int, Doubles], Feature]:
        return lambda at, found: Feature(f"{name(at)} IS {value}", found, True, f"{name(at)} IS NOT {value}")

    whole = item.type == "integer"
    if item.type == "one_of":
        yield from ((values == at, holding(value)) for at, value in enumerate(item.values[:MOST_WORDS]))
    elif item.type == "boolean":
        yield values > 0.5, lambda at, found: Feature(name(at), found, True, f"NOT {name(at)}")
    else:
        if item.size > 1:
            totals = np.stack([values.sum(1, float), values.min(1), values.max(1)], 1)
            yield totals, lambda at, found: Feature(f"{('SUM', 'MIN', 'MAX')[at]}({item.name})", found, whole)
        yield values, lambda at, found: Feature(name(at), found, whole)


def _words(program: Program, regret: Regret) -> Iterator[_Block]:
    """The network says where each holds, once each phrase is made a term."""
    parts = (part for rule in program.delta.rules for part in parts_of(rule.body))
    tests = (
        x
        for x in parts
        if isinstance(x, logic.Phrase) or (isinstance(x, logic.Test) and not is_comparison(x.expression))
    )
    phrases = [*dict.fromkeys(map(Printer().condition, tests))][:MOST_WORDS]
    words = {f"Phrase__{at}": phrase for at, phrase in enumerate(phrases)}
    definitions = [f"IF {phrase} THEN INFER {term} END" for term, phrase in words.items()]
    probe = program.edited([appending(program.text, definitions)]) if definitions else None
    delta = (probe or program).delta
    if terms := delta.terms[-2 * MOST_WORDS :]:
        units, texts = [f"unit:{x.unit}" for x in terms], {fold(name): x for name, x in words.items()}
        cells = activations(advice_only(regret.environment, delta).network, regret.experience, units).cells
        names = [texts.get(fold(term.name), term.name) for term in terms]
        held = np.stack([cells[unit] > 0.5 for unit in units], 1)
        yield held, lambda at, found: Feature(names[at], found, True, f"NOT {names[at]}")
