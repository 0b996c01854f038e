"""Deltas of format 1 load whole. The runtime's tests check that they advise what they advised."""

import json

import pytest

from ratle_ir import dumps, load, loads
from tests.ir.released import DELTAS, advice_facts, cases, unpacked


@pytest.fixture(scope="module")
def deltas(tmp_path_factory):
    return unpacked(DELTAS, tmp_path_factory.mktemp("deltas"))


@pytest.mark.parametrize("name", cases(DELTAS))
def test_a_released_delta_loads_whole(name, deltas):
    delta = load(deltas / f"{name}.json")
    assert advice_facts(delta) == json.loads((deltas / f"{name}.facts.json").read_text())["advice"]
    assert loads(dumps(delta)) == delta
