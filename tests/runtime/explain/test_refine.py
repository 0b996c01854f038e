import difflib
import json
import time

import gymnasium
import numpy as np
import pytest

import ratle
import ratle_ir
import ratlec
from benchmarks import known_rules
from ratle.explain.refine import refine
from ratle.explain.refining.header import without_header
from ratle_ir import IR_VERSION, Delta, Link, RatleError
from tests.runtime.support import EXAMPLES, advised, invoke

CARE = 0.3


def taught(sorter, pay, advice):
    return sorter(pay, advice, 4_000, discount=0.0)


def changed_lines(agent, text):
    """What `diff` shows besides the header."""
    lines = difflib.ndiff(agent.advice.sources[0].text.splitlines(), without_header(text).splitlines())
    return [line for line in lines if line[0] in "+-"]


def test_a_wrong_threshold_is_moved_and_nothing_else(sorter):
    advice = "# Big ones.\r\nrule R:\tif size>0.3   # a guess\r\n  then Keep else Scrap end"
    agent = taught(sorter, "size_decides", advice)
    found = refine(agent, ratlec.rebuild, care=CARE)
    assert without_header(found.text) == known_rules.VOCABULARY + advice.replace("0.3", "0.6")
    assert found.original_return == pytest.approx(14, abs=3 * found.original_margin)
    assert found.mean_return == pytest.approx(20, abs=3 * found.margin)
    assert f"agrees with the agent in {found.agreement:.0%}" in found.text
    assert f"Alone it scores {found.mean_return:.4g} ± " in found.text
    compiled = ratlec.compile_text(found.text, name="refined.rtl")
    assert compiled == found.advice.model_copy(update={"notes": ()})


def test_a_missing_antecedent_is_found(sorter):
    agent = taught(sorter, "large_and_dry", "RULE R: IF Size > 0.4 THEN Keep ELSE Scrap END")
    assert changed_lines(agent, agent.refined())[1:] == [
        "+ RULE R: IF Size > 0.4 AND Dry THEN Keep ELSE Scrap END"
    ]


def test_a_needless_antecedent_is_dropped_from_a_term(sorter):
    advice = "RULE T: IF Size > 0.6 AND Dry THEN INFER Good END\nRULE R: IF Good THEN Keep ELSE Scrap END"
    agent = taught(sorter, "size_decides", advice)
    assert changed_lines(agent, refine(agent, care=CARE).text)[1:] == [
        "+ RULE T: IF Size > 0.6 THEN INFER Good END"
    ]


def test_an_overruled_rule_is_removed_and_one_that_never_fired_stays(mixed):
    found = refine(mixed)
    assert changed_lines(mixed, found.text) == [
        "- RULE Harmful: IF Weight > 240 AND Size > 0.5 THEN Scrap END"
    ]
    assert found.mean_return > found.original_return


def test_the_same_agent_gives_the_same_advice(mixed):
    assert refine(mixed, care=0.1).text == refine(mixed, care=0.1).text


def test_a_wrong_rule_is_mended_and_not_outvoted(sorter):
    advice = "RULE Big: IF Size > 0.6 THEN Polish END\nRULE Small: IF Size <= 0.6 THEN Scrap END"
    found = refine(taught(sorter, "size_decides", advice), care=CARE)
    assert "Polish END" not in found.text and "STRENGTH" not in found.text
    assert found.mean_return > 19


def test_never_and_what_it_reads_stay_as_they_are(sorter):
    guard = """
PARAM Most = 0.8
INPUT Excess ::= Size - Most
RULE Risk: IF Excess > 0 THEN INFER Risky END
RULE Safe: IF Risky AND Dry THEN NEVER Keep END
"""
    found = refine(
        taught(sorter, "size_decides", f"{guard}IF Size > 0.3 THEN Keep ELSE Scrap END"), care=CARE
    )
    assert found.changed
    assert guard in found.text


def test_an_expectation_holds_even_where_it_costs(sorter):
    advice = "IF Size > 0.3 THEN Keep ELSE Scrap END\nEXPECT Size = 0.5 THEN Keep\n"
    found = refine(taught(sorter, "size_decides", advice), care=CARE)
    assert found.text.endswith("\nEXPECT Size = 0.5 THEN Keep\n")
    assert len(ratlec.compile_text(found.text).expectations) == 1
    assert found.mean_return > 16


def test_advice_is_not_made_worse_by_an_agent_that_learned_the_wrong_thing(sorter):
    agent = taught(sorter, "weight_pays", "RULE R: IF Size > 0.6 THEN Keep ELSE Scrap END")
    agent.task.eval_env.pay = known_rules.size_decides
    found = refine(agent, care=CARE)
    assert not found.changed
    assert found.text.startswith("# The advice as it was given")
    assert without_header(found.text) == agent.advice.sources[0].text


@pytest.mark.parametrize(("limits", "levels"), [("[10, 40]", (18, 19, 20)), ("[24, 40]", (24,))])
def test_a_level_is_tuned_within_its_range_with_no_help_from_learning(limits, levels):
    text = (EXAMPLES / "inventory.rtl").read_text().replace("[10, 40]", limits)
    agent = advised("ratle/Inventory-v0", text, learner="advice-only").learn(100)
    assert changed_lines(agent, agent.refined())[1:] in ([f"+ PARAM Level = {x} IN {limits}"] for x in levels)


def test_short_episodes_mend_a_rule_with_no_help_from_learning():
    class Single(known_rules.Sorter):
        def step(self, action):
            seen, reward, *_ = super().step(action)
            return seen, reward, True, False, {}

    text = (
        known_rules.VOCABULARY + "IF Size > 0.4 THEN Keep ELSE Scrap END IF Shine > 0 THEN NEVER Polish END"
    )
    agent = advised(lambda: Single(known_rules.large_and_dry), text, learner="advice-only").learn(10)
    assert without_header(refine(agent, care=0.5).text) == text.replace("0.4", "0.4 AND Dry")


def test_a_real_actions_gain_is_tuned():
    text = """INPUT Cos IN [-1, 1] INPUT Sin IN [-1, 1] INPUT Spin IN [-8, 8] ACTION Torque IN [-2, 2]
    IF TRUE THEN SET Torque = 0.5 * Spin END"""
    found = refine(advised("Pendulum-v1", text, learner="advice-only").learn(10), care=0.5)
    assert found.changed
    assert found.mean_return - found.original_return > found.gain_margin


def test_an_agent_with_no_advice_gets_rules_in_a_scaffolds_words():
    agent = ratle.Agent(lambda: known_rules.Sorter(known_rules.three_ways), discount=0.0).learn(4_000)
    found = refine(agent, care=CARE)
    assert "and random play" in found.text
    assert 1 <= len(found.advice.rules) <= 2
    follower = advised(lambda: known_rules.Sorter(known_rules.three_ways), found.text, learner="advice-only")
    assert follower.evaluate(20).mean() > 18.5


def test_an_agent_that_has_learned_little_still_gets_a_rule_in_the_shipped_words():
    text = refine(ratle.Agent("ratle/Dispatch-v0").learn(50), care=CARE).text
    assert without_header(text) == "USE dispatch\n\nRULE Learned1: IF TRUE THEN Send[ARGMIN(Queue)] END\n"


def test_refining_again_replaces_the_header(sorter):
    first = refine(taught(sorter, "size_decides", "IF Size > 0.3 THEN Keep ELSE Scrap END"), care=0.1)
    agent = sorter("size_decides", "")
    agent.advise(ratlec.compile_text(first.text))
    assert first.text.startswith("# Refined") and agent.refined().count("# Alone it scores") == 1
    assert without_header(agent.refined()) == without_header(first.text)


def test_the_score_takes_the_episodes_that_are_asked_for(mixed):
    assert refine(mixed, care=0.1, episodes=7).episodes == 7


def test_a_slow_environment_is_played_less():
    class Slow(gymnasium.Wrapper):
        steps = 0

        def step(self, action):
            Slow.steps += 1
            time.sleep(0.002)
            return super().step(action)

    env = known_rules.Sorter(known_rules.size_decides)
    agent = ratle.Agent(env, eval_env=Slow(known_rules.Sorter(known_rules.size_decides)), discount=0.0)
    agent.advise(ratlec.compile_text(known_rules.VOCABULARY + "IF Size > 0.3 THEN Keep ELSE Scrap END"))
    refine(agent.learn(2_000), ratlec.rebuild)
    assert Slow.steps < 800


def test_episodes_that_are_cut_short_are_said_to_be():
    agent = advised("CartPole-v1", "USE cart_pole IF Angle + Spin > 0 THEN PushRight ELSE PushLeft END")
    found = refine(agent, care=0.04)
    assert found.mean_return == found.cut_at < 500
    assert f"episodes of at most {found.cut_at} steps" in found.text


def test_a_delta_with_no_structure_comes_back_scored(sorter):
    agent = sorter("size_decides", "")
    link = Link(source="input:Dry", target="action:Keep", weight=2.0)
    agent.advise(
        Delta(ir_version=IR_VERSION, inputs=agent.advice.inputs, actions=agent.advice.actions, links=(link,))
    )
    found = refine(agent.learn(200), ratlec.rebuild)
    assert not found.changed
    assert found.mean_return == pytest.approx(20 * (0.4 + 1 / 3) / 2, abs=1)
    with pytest.raises(RatleError, match="no source text"):
        agent.refined()


TIMED = """
RULE Plan: IF Size > 0.2 THEN MULTIACTION Keep Scrap END END
RULE Until: WHEN Shine > 0.7 REPEAT Polish UNTIL Weight > 200 THEN Keep END
RULE While: WHILE Size < 0.1 DO Scrap END
"""


def test_plans_and_loops_are_refined_too(sorter):
    found = refine(taught(sorter, "size_decides", TIMED), care=CARE)
    assert found.mean_return > found.original_return + 3


def test_learned_strengths_go_into_the_teachers_text(sorter):
    advice = """# Mine.
RULE Good STRENGTH 2:  IF Size > 0.6 THEN Keep END  # sure
IF Size < 0.6 THEN DO_NOT Scrap END
FOREACH way IN {Keep, Polish} RULE Try?(way): IF Dry THEN ?(way) END END
"""
    agent = sorter("size_decides", advice, 3_000, learner="rules", discount=0.0)
    learned, found = agent.learner.refined(), refine(agent, care=0.1)
    good, turned = (f"{rule.strength:.6g}" for rule in learned.rules[:2])
    assert f"# Mine.\nRULE Good STRENGTH {good}:  IF Size > 0.6 THEN Keep END  # sure\n" in found.text
    assert f"\nRULE Rule1 STRENGTH {turned}: IF Size < 0.6 THEN Scrap END\n" in found.text
    compiled = ratlec.compile_text(found.text).rules
    assert [x.body for x in compiled] == [x.body for x in learned.rules]
    assert np.allclose([x.strength for x in compiled], [x.strength for x in learned.rules], rtol=1e-5)
    assert [x.updates for x in found.advice.rules] == [x.updates for x in learned.rules]


def test_a_learned_strength_does_not_break_an_expectation(sorter):
    kept = "RULE Wrong: IF Size < 0.5 THEN Keep END\nEXPECT Size = 0.1 THEN Keep\n"
    agent = sorter(
        "size_decides", f"{kept}RULE Right: IF Size > 0.6 THEN Keep END", 2_000, learner="rules", discount=0.0
    )
    assert agent.learner.values()[0].value < 0
    assert f"{kept}RULE Right STRENGTH 0." in refine(agent, care=0.1).text


def test_a_run_writes_a_file_that_compiles_where_it_lies_and_keeps_one_that_was_edited(tmp_path):
    (tmp_path / "words.rtl").write_text("USE cart_pole\nINPUT Tilt ::= Angle + Spin  # soon\n")
    (tmp_path / "my.rtl").write_text('USE "words.rtl"\nIF Tilt > 0 THEN PushRight ELSE PushLeft END\n')
    run, options = tmp_path / "run", ("--steps", 0, "--eval-episodes", 1, "--json")
    said = invoke("--apply", tmp_path / "my.rtl", "--out", run, *options)
    assert json.loads(said.stdout)["refined"]["episodes"] == 1
    text, stored = (run / "refined.rtl").read_text("utf-8"), ratle_ir.load(run / "refined.json")
    assert "# soon" in text
    assert ratlec.compile_file(run / "refined.rtl").links == stored.links
    (run / "refined.rtl").write_text(f"{text}# Mine.\n", "utf-8")
    invoke("--resume", run, *options)
    assert (run / "refined.rtl").read_text("utf-8") == f"{text}# Mine.\n"
    assert without_header((run / "refined-2.rtl").read_text("utf-8")) == without_header(text)


def test_soars_rules_come_back_as_soar_with_their_vocabulary_beside_them(tmp_path):
    invoke(
        "--apply", EXAMPLES / "soar/left-right.soar", "--steps", 50, "--eval-episodes", 2, "--out", tmp_path
    )
    again, stored = ratlec.compile_file(tmp_path / "refined.soar"), ratle_ir.load(tmp_path / "refined.json")
    assert [x.weight for x in again.links] == [x.weight for x in stored.links]
    assert ratle.Agent.load(tmp_path).refined().count("sp {") >= len(stored.rules)
