import dataclasses
import json

import numpy as np
import pytest

import ratle_ir
import ratlec
from ratle import Agent, DeltaError
from ratle.advice.linker import link
from tests.runtime.support import advised, differences

CAR = "MountainCar-v0"
SWING = "RULE Swing: IF Velocity > 0 THEN PushRight ELSE PushLeft END\n"
FAR = "RULE Far: IF Position < -0.9 THEN INFER Edge END\nRULE Stop: IF Edge THEN Coast END\n"
LEFT, MIDDLE, RIGHT = np.array([[-1.15, 0.0], [-0.4, 0.0], [0.55, 0.0]])


def car(text, *after):
    return ratlec.compile_text("USE mountain_car\n" + text, after=after)


def coasts(agent):
    """Whether the advice favours Coast on the left, in the middle and on the right."""
    return (agent.network.evaluate(np.stack([LEFT, MIDDLE, RIGHT])).q[:, 1] > 1).tolist()


def following(*deltas):
    agent = Agent(CAR, learner="advice-only")
    for delta in deltas:
        agent.advise(delta)
    ratle_ir.verify(agent.advice)
    return agent


def weights_of(agent, rule):
    return [(x.source, x.target, x.weight) for x in agent.network.trained().links if rule in x.rules]


def test_applying_a_file_again_changes_nothing():
    agent = advised(CAR, "USE mountain_car\n" + SWING + FAR).learn(300)
    before = agent.copy()
    linked = agent.advise(car("# edited\n" + FAR + SWING.lower()))
    assert (linked.added, linked.removed) == ((), ())
    assert differences(agent, before) == []


def test_an_edited_rule_is_replaced_and_the_others_keep_what_they_learned():
    agent = advised(CAR, "USE mountain_car\n" + SWING + FAR).learn(8_000)
    swing, dense, steps = weights_of(agent, "Swing"), agent.network.net.dense.copy(), agent.steps
    assert swing != [(x.source, x.target, x.weight) for x in agent.advice.links if "Swing" in x.rules]
    linked = agent.advise(car(SWING + FAR.replace("Coast", "PushLeft")))
    assert (linked.added, linked.removed) == (("Stop",), ("Stop",))
    assert weights_of(agent, "Swing") == swing
    assert [link[1:] for link in weights_of(agent, "Stop")] == [("action:PushLeft", 2.0)]
    assert np.array_equal(agent.network.net.dense[:3], dense[:3])
    assert agent.steps == steps == agent.learner.state.fitted[0].rewards


def test_what_reads_a_term_sees_it_extended_and_then_narrowed():
    first = car(FAR)
    second = car("RULE Near: IF Position > 0.3 THEN INFER edge END", first)
    assert coasts(following(first)) == [True, False, False]
    assert coasts(following(first, second)) == [True, False, True]
    assert coasts(following(first, second, car("FORGET Far", first))) == [False, False, True]
    emptied = following(first, car("FORGET Far", first))
    assert coasts(emptied) == [False, False, False]
    emptied.advise(second)
    assert coasts(emptied) == [False, False, True]


def test_editing_a_definition_again_and_again_leaves_nothing_behind():
    agent, sizes = following(), set()
    for step in range(12):
        agent.advise(car(FAR + f"RULE Near: IF Position > {0.2 + step / 100} THEN INFER Edge END"))
        sizes.add(len(agent.advice.units))
    assert max(sizes) <= min(sizes) + 2
    assert coasts(agent) == [True, False, True]


def test_other_names_for_the_same_actions_are_matched_by_position():
    other = "INPUT position IN [-1.2, 0.6]\nACTION L, Idle, R\nIF position > 0.3 THEN Idle END"
    assert coasts(following(car(FAR), ratlec.compile_text(other))) == [True, False, True]


def test_a_hand_written_delta_is_one_rule():
    text = {
        "ir_version": 1,
        "inputs": [{"name": "X", "index": 0, "low": -1.2, "high": 0.6}],
        "actions": [{"name": name} for name in "ABC"],
        "units": [{"id": "u1", "kind": "fuzzy", "activation": "sigmoid", "bias": 0.0}],
        "links": [
            {"source": "input:X", "target": "unit:u1", "weight": 30},
            {"source": "unit:u1", "target": "action:B", "weight": 2},
        ],
    }
    delta = ratle_ir.loads(json.dumps(text))
    agent = following(delta, delta)
    assert (len(agent.advice.rules), len(agent.advice.links)) == (1, 2)
    assert coasts(agent) == [False, False, True]


EARLIER = car(FAR + "RULE Wide: IF Edge THEN INFER Away END")
STRANGER = car("RULE Odd: IF Velocity > 0 THEN INFER Moving END")


@pytest.mark.parametrize(
    ("delta", "message"),
    [
        (ratlec.compile_text("USE acrobot"), "is for Acrobot-v1"),
        (ratlec.compile_text("INPUT Z AT 2 IN [0, 1]\nACTION A, B, C\nIF Z > .5 THEN A END"), "slot 2"),
        (ratlec.compile_text("INPUT Z IN [0, 1]\nACTION A, B\nIF Z > .5 THEN A END"), "declares 2 actions"),
        (ratlec.compile_text("INPUT Z IN [0, 1]\nACTION Coast, B, C\nIF Z > .5 THEN B END"), "stands where"),
        (ratlec.compile_text("INPUT Position AT 1 IN [0, 1]\nACTION A, B, C"), "read it as slot 0"),
        (car("IF Moving THEN Coast END", STRANGER), "no term `Moving`"),
        (car("FORGET Odd", STRANGER), "no rule of that name"),
        (car("IF Position > 0 THEN INFER Away END IF Away THEN INFER Edge END"), "from itself"),
    ],
)
def test_a_delta_that_does_not_fit_is_refused_and_changes_nothing(delta, message):
    agent = Agent(CAR)
    agent.advise(EARLIER)
    before = agent.learn(100).copy()
    with pytest.raises(DeltaError, match=message):
        agent.advise(delta)
    assert differences(agent, before) == []
    assert agent.advice == before.advice


def test_near_zero_links_are_bounded_for_each_unit_and_change_no_choice():
    rules = "".join(
        f"IF Position > {-n / 200} AND Velocity < {n / 4000} THEN Coast END\n" for n in range(200)
    )
    advice = link(ratle_ir.Delta(ir_version=1), car(rules), extra_links=4).advice
    added = [x for x in advice.links if x.added]
    into = np.unique([x.target for x in added if x.target.startswith("unit:")], return_counts=True)[1]
    assert into.max() == 4
    assert max(abs(x.weight) for x in added) < 0.002
    assert {x.target for x in added} >= {"action:PushLeft", "action:PushRight"}
    taught = [dataclasses.astuple(x) for x in advice.links if not x.added]
    assert taught == [
        dataclasses.astuple(x) for x in link(ratle_ir.Delta(ir_version=1), car(rules)).advice.links
    ]


@pytest.mark.parametrize(("inner", "sources"), [(False, 1), (True, 3)])
def test_near_zero_links_to_actions_start_at_conclusions_or_at_every_unit(inner, sources):
    delta = car("IF Position > 0 AND Velocity < 0 THEN Coast END")
    advice = link(ratle_ir.Delta(ir_version=1), delta, extra_links=4, inner=inner).advice
    assert len({x.source for x in advice.links if x.added and x.target.startswith("action:")}) == sources


@pytest.mark.parametrize("name", ["RULE Go:", ""])
def test_a_new_range_replaces_just_the_rules_whose_band_it_sets(name):
    text = f"""INPUT X IN [-1.2, 0.6]  INPUT V IN [-1, 1]  ACTION L, C, R
        {name} IF V > 0 THEN INFER Rising END  RULE Up: IF Rising AND X > -1 THEN R END
        RULE Set: IF V < 0 WITHIN 0.01 THEN L END"""
    first, second = ratlec.compile_text(text), ratlec.compile_text(text.replace("[-1, 1]", "[-0.07, 0.07]"))
    agent = following(first)
    linked = agent.advise(second)
    assert linked.added == linked.removed == (first.rules[0].id,)
    seen = np.array([[0.0, 0.01]])
    assert agent.network.evaluate(seen).q == pytest.approx(following(second).network.evaluate(seen).q)
    assert agent.network.evaluate(seen).q[0, 2] > 1.8


OWN_WORDS = """INPUT X IN [-1.2, 0.6]  INPUT V IN [-1, 1]  INPUT Shifted ::= X + 0.5  ACTION L, C, R
DESCRIPTOR High ::= ?(Object) > 0.25 WITHIN 0.01
RULE Stop: IF Shifted IS High THEN C END"""


def test_later_advice_reads_a_descriptor_as_it_was_last_declared():
    agent = following(*map(ratlec.compile_text, (OWN_WORDS, OWN_WORDS.replace("0.25", "5"))))
    assert "IF Shifted IS High" in ratlec.decompile(agent.advice)
    agent.advise(ratlec.compile_text("IF X IS High THEN C END", after=[agent.advice]))
    assert coasts(agent) == [False, False, False]


def test_a_new_formula_replaces_the_rules_that_come_with_it():
    agent = following(ratlec.compile_text(OWN_WORDS))
    assert coasts(agent) == [False, False, True]
    assert agent.advise(ratlec.compile_text(OWN_WORDS.replace("X + 0.5", "-X - 0.5"))).removed == ("Stop",)
    assert coasts(agent) == [True, False, False]


def test_an_agent_with_two_names_for_a_slot_takes_more_advice_and_decompiles():
    other = "INPUT Where IN [-1.2, 0.6]  INPUT V IN [-1, 1]  ACTION L, C, R  IF Where < -0.9 THEN C END"
    agent = following(ratlec.compile_text(OWN_WORDS), ratlec.compile_text(other))
    assert coasts(following(ratlec.compile_text(ratlec.decompile(agent.advice)))) == [True, False, True]
    more = "IF NOT X IS High AND Where > -0.9 THEN C END"
    assert agent.advise(ratlec.compile_text(more, after=[agent.advice])).removed == ()
    assert coasts(agent) == [True, True, True]
    assert agent.advise(ratlec.compile_text(OWN_WORDS)).added == ()
    assert coasts(following(ratlec.compile_text(ratlec.decompile(agent.advice)))) == [True, True, True]


def test_the_teachers_own_declarations_survive_edits_and_additions():
    old, new = (ratlec.compile_text(OWN_WORDS.replace("[-1, 1]", x)) for x in ("[-1, 1]", "[-2, 2]"))
    assert ratlec.decompile(following(old, new).advice) == ratlec.decompile(new)
    agent = following(car("INPUT Twice ::= 2 * Position"), car(SWING))
    assert agent.advice.declarations == ("USE mountain_car", "INPUT Twice ::= 2 * Position")


def test_a_source_file_is_read_with_the_agents_advice_in_scope(tmp_path):
    (tmp_path / "first.rtl").write_text(FAR)
    (tmp_path / "more.rtl").write_text("IF NOT Edge AND Position > 0.3 THEN Coast END")
    agent = following(tmp_path / "first.rtl", str(tmp_path / "more.rtl"))
    assert coasts(agent) == [True, False, True]
    assert [arrival.name for arrival in agent.history.arrivals] == ["first.rtl", "more.rtl"]
    with pytest.raises(ratlec.CompileError, match="cannot read"):
        agent.advise(tmp_path / "missing.rtl")


def test_a_new_order_of_values_replaces_the_rules_that_name_them():
    text = "INPUT X[2] ONE_OF ({})  ACTION L, C, R  RULE Stop: IF X[1] IS Still THEN C END"
    agent = following(ratlec.compile_text(text.format("Still, Moving")))
    assert agent.advise(ratlec.compile_text(text.format("Still, Moving, Fast"))).removed == ()
    assert coasts(agent) == [True] * 3
    assert agent.advise(ratlec.compile_text(text.format("Moving, Still"))).removed == ("Stop",)
    assert coasts(agent) == [False] * 3
