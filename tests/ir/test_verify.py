"""An edited delta is refused with the place and the cause."""

import json
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest

from ratle_ir import DeltaError, load, loads, verify

FIXTURE = Path(__file__).with_name("fixtures") / "format1.json"
BRANCH = "rules.1.body.0.branches.0"
COMPARE = f"{BRANCH}.condition.parts.0"
DEEP = reduce(lambda part, _: {"kind": "not", "part": part}, range(150), {"kind": "constant", "value": True})

EDITS = [
    ("colour", 1, "colour: a delta has no such key"),
    ("units.0.frozn", True, "units[0].frozn: a delta has no such key"),
    ("units.0.activation", "relu", "units[0].activation: input should be 'sigmoid' or 'step'"),
    ("units.0.bias", float("nan"), "units[0].bias: input should be a finite number"),
    ("links.0.weight", "2", "links[0].weight: input should be a valid number"),
    ("units.1.id", "u1", "units[1]: `u1` is also the name of units[0]"),
    ("units.0.rules", ["Gone"], "units[0] (`u1`): there is no rule `Gone`"),
    ("inputs.1.name", "CELL", "inputs[1]: `cell` is also the name of inputs[0]"),
    ("inputs.1.name", "", "inputs[1]: its name is empty"),
    ("inputs.0.index", -1, "there is no slot -1"),
    ("inputs.0.index", None, "either an index or a formula"),
    ("inputs.0.low", 99, "low and high"),
    ("inputs.3.values", [], "values if its type is one_of"),
    ("inputs.3.values", ["Red", "RED"], "lists a value twice"),
    ("inputs.6.formula", ["input:Cell", "DIV"], "`DIV` has too few values"),
    ("inputs.6.formula", ["input:Cell", 4], "leaves 2 values"),
    ("inputs.6.formula", ["input:Heading"], "no parameter, loop variable or earlier input"),
    ("actions.1.name", "left", "actions[1]: `left` is also"),
    ("actions.1.point", [1, 2], "points of one size"),
    ("links.0.source", "input:Gone", "links[0]: its source, `input:Gone`, names nothing"),
    ("links.0.source", "previous:gone", "names nothing"),
    ("links.0.source", "taken:Gone", "names nothing"),
    ("links.0.source", "term:", "names nothing"),
    ("links.0.source", "action:Left", "names nothing"),
    ("links.0.target", "forbid:Gone", "its target, `forbid:Gone`, names nothing"),
    ("links.0.target", "input:Cell", "names nothing"),
    ("links.0.source", "unit:u1", "`unit:u1` must be listed before `unit:u1`"),
    ("links.0.source", "unit:u9", "must be listed before"),
    ("links.0.rules", ["Gone"], "links[0]: there is no rule `Gone`"),
    ("terms.0.unit", "gone", "terms[0] (`Dense`): there is no unit `gone`"),
    ("terms.1.name", "dense", "terms[1]: `dense` is also"),
    ("terms.1.name", "speed", "also the name of an input"),
    ("rules.1.id", "dense", "rules[1]: `dense` is also"),
    (f"{BRANCH}.conclusions", [], "rules[1] (`Steer`): an IF has an empty branch"),
    (f"{BRANCH}.conclusions.0.actions", ["Gone"], "there is no action `Gone`"),
    (f"{BRANCH}.conclusions.0", {"kind": "plan", "steps": []}, "a plan has no steps"),
    (f"{BRANCH}.conclusions.0", {"kind": "infer", "term": "Speed"}, "`Speed` can't be a term"),
    (f"{COMPARE}.coefficients", [["Gone", 1]], "there is no input `Gone`"),
    (f"{COMPARE}.relation", "in", "`upper` goes with `in`"),
    (f"{COMPARE}.within", 0, "width is not above 0"),
    (COMPARE, {"kind": "flag", "input": "Speed"}, "`Speed` is not Boolean"),
    (COMPARE, {"kind": "is", "input": "Color", "value": "Pink"}, "`Color` has no value `Pink`"),
    (COMPARE, DEEP, "nests too deeply"),
]


@pytest.mark.parametrize(
    ("path", "value", "message"), EDITS, ids=[f"{n}-{e[0][-20:]}" for n, e in enumerate(EDITS)]
)
def test_an_edit_is_refused(path, value, message):
    data = json.loads(FIXTURE.read_bytes())
    *steps, last = [int(step) if step.isdigit() else step for step in path.split(".")]
    reduce(getitem, steps, data)[last] = value
    with pytest.raises(DeltaError) as caught:
        loads(json.dumps(data))
    assert message in str(caught.value)


def test_a_delta_made_in_memory_is_checked_for_finite_numbers():
    delta = load(FIXTURE)
    links = (replace(delta.links[0], weight=float("inf")),)
    with pytest.raises(DeltaError, match=r"links\[0\]: its weight is not a finite number"):
        verify(delta.model_copy(update={"links": links}))
