import time

import gymnasium
import numpy as np
import pytest

import ratle
import ratlec
from benchmarks import known_rules
from ratle.explain.episodes import sample_states
from ratle.explain.network_policy import AgentPolicy, advice_only
from ratle.explain.refine import refine
from ratle.explain.refining.cases import Cases
from ratle.explain.refining.drafts import open_up
from ratle.explain.refining.search import Search
from ratle.explain.refining.writing import sharpened, written
from ratle_ir import IR_VERSION, Delta, Link


def refined(agent):
    """The refinement, its text, and its rules as they compile from that text."""
    found = refine(agent, ratlec.rebuild)
    text = ratlec.decompile(found.advice)
    return found, text, {rule.id: rule for rule in ratlec.compile_text(text).rules}


def taught(sorter, pay, advice):
    return sorter(pay, advice, 4_000, discount=0.0)


def condition(rule):
    return rule.body[0].branches[0].condition


def test_a_wrong_threshold_is_moved_and_the_change_is_noted(sorter):
    found, text, rules = refined(
        taught(sorter, "size_decides", "RULE R: IF Size > 0.3 THEN Keep ELSE Scrap END")
    )
    assert list(rules) == ["R"]
    assert condition(rules["R"]).coefficients == (("Size", 1.0),)
    assert condition(rules["R"]).value == pytest.approx(0.6, abs=0.05)
    assert "# In the test of Size: moved the threshold from 0.3 to 0." in text
    assert found.original_return == pytest.approx(14, abs=1)
    assert found.mean_return > 19
    assert f"agrees with the agent in {found.agreement:.0%}" in text
    assert f"Alone it scores {found.mean_return:.4g}" in text


def test_a_missing_antecedent_is_found(sorter):
    _, text, _ = refined(taught(sorter, "large_and_dry", "RULE R: IF Size > 0.4 THEN Keep ELSE Scrap END"))
    assert "AND Dry THEN" in text
    assert "# Added an antecedent on Dry." in text


def test_a_needless_antecedent_is_dropped_from_a_term(sorter):
    advice = "RULE T: IF Size > 0.6 AND Dry THEN INFER Good END RULE R: IF Good THEN Keep ELSE Scrap END"
    _, text, rules = refined(taught(sorter, "size_decides", advice))
    assert "Dry" not in rules["T"].text + rules["R"].text
    assert "# Dropped the test of Dry." in text


def test_an_overruled_rule_is_removed_and_one_that_never_fired_stays(mixed):
    found, text, rules = refined(mixed)
    assert list(rules) == ["Small", "Dull", "Shiny", "Giant"]
    assert "# Removed Harmful: the agent overruled it." in text
    assert found.mean_return > found.original_return


def test_the_same_agent_gives_the_same_advice(mixed):
    assert refined(mixed)[1] == refined(mixed)[1]


def test_never_and_the_terms_that_it_reads_stay_as_they_are(sorter):
    advice = """
    RULE Risk: IF Size > 0.8 THEN INFER Risky END
    RULE Safe: IF Risky AND Dry THEN NEVER Keep END
    RULE R: IF Size > 0.3 AND NOT Risky THEN Keep ELSE Scrap END
    """
    agent = taught(sorter, "size_decides", advice)
    found, _, rules = refined(agent)
    assert found.changed
    assert [rules[rule.id].body for rule in agent.advice.rules[:2]] == [
        x.body for x in agent.advice.rules[:2]
    ]


def test_advice_is_not_made_worse_by_an_agent_that_learned_the_wrong_thing(sorter):
    agent = taught(sorter, "weight_pays", "RULE R: IF Size > 0.6 THEN Keep ELSE Scrap END")
    agent.task.eval_env.pay = known_rules.size_decides
    found, text, _ = refined(agent)
    assert not found.changed
    assert [rule.digest for rule in found.advice.rules] == [rule.digest for rule in agent.advice.rules]
    assert text.startswith("# The advice as it was given")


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


def test_a_delta_with_no_structure_comes_back_scored(sorter):
    agent = sorter("size_decides", "")
    link = Link(source="input:Dry", target="action:Keep", weight=2.0)
    agent.advise(
        Delta(ir_version=IR_VERSION, inputs=agent.advice.inputs, actions=agent.advice.actions, links=(link,))
    )
    found = refine(agent.learn(200), ratlec.rebuild)
    assert not found.changed
    assert found.mean_return == pytest.approx(20 * (0.4 + 1 / 3) / 2, abs=1)


EVERY_FORM = """
INPUT Heft INTEGER IN [0, 6] ::= Weight DIV 50
DESCRIPTOR Shiny ::= Shine > 0.5
RULE Terms: IF ABS(Shine - 0.2) < 0.5 THEN INFER Plain END
RULE Terms: IF Plain AND Heft >= 4 THEN INFER Bulky REMEMBER WasBulky END
RULE Own: IF Size IN [0.1, 0.5] OR NOT Dry THEN INFER Odd END
RULE Nest: IF Odd THEN IF Heft = 3 THEN Polish ELSEIF Size + Shine > 1 THEN PREFER Keep TO Scrap END
           ELSEIF Bulky THEN DO_NOT Keep ELSE (Keep OR Polish) END
RULE Far STRENGTH 0.5: IF ABS(Size - 0.5) > 0.4 THEN Scrap END
IF WasBulky AND Heft != 2 THEN Polish END
"""
TIMED = """
RULE Plan: IF Size > 0.2 THEN MULTIACTION Keep Scrap END END
RULE Until: WHEN Shine > 0.7 REPEAT Polish UNTIL Weight > 200 THEN Keep END
RULE While: WHILE Size < 0.1 DO Scrap END
"""


@pytest.mark.parametrize("pay", ["three_ways", "weight_pays", "large_and_light"])
def test_the_rules_that_are_written_choose_as_their_drafts_did(sorter, pay):
    agent = sorter(pay, EVERY_FORM, 1_500, discount=0.0)
    drafts, fixed = open_up(agent.advice, ())
    policy = AgentPolicy(agent)
    cases = Cases(policy, sample_states(policy, 1_000), fixed, 0.9)
    search = Search(agent.advice, cases, drafts, 0.002)
    before = search.trial.regret.sum()
    assert search.run(100_000) >= 2
    assert search.trial.regret.sum() < before / 2

    rules = tuple(sharpened(rule, cases) for rule in written(search.trial.drafts)[0])
    text = ratlec.decompile(ratlec.rebuild(agent.advice.model_copy(update={"rules": rules})))
    odds = (
        advice_only(policy.environment, ratlec.compile_text(text))
        .action_values(cases.experience)
        .probabilities
    )
    assert np.isclose((odds * cases.regret).sum(0), search.trial.regret, atol=1e-4).mean() > 0.95


def test_plans_and_loops_are_refined_too(sorter):
    found, _, rules = refined(taught(sorter, "size_decides", TIMED))
    assert found.mean_return > found.original_return + 3
    assert rules["While"].body[0].kind == "while"
