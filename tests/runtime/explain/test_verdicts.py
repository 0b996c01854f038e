import gymnasium
import numpy as np
import pytest

import ratle
import ratlec
from benchmarks import known_rules
from ratle.explain import wording
from ratle.explain.network_policy import AgentPolicy
from ratle.explain.review import review
from ratle.explain.verdicts import judge
from ratle.explain.worth import with_worth
from ratle.network.forward import POLICY
from tests.runtime.support import advised, by_weights


def by_name(agent):
    return {verdict.name: verdict for verdict in agent.explain()}


def insist(agent, q):
    """Give the dense layers these Q values in every state."""
    last = len(agent.network.table) - 1
    weights = np.zeros_like(agent.network.layer(last))
    weights[-1, : len(q)] = q
    agent.network.set_layer(last, weights)
    return by_weights(agent)


def test_only_the_harmful_rule_is_overruled(mixed):
    verdicts = by_name(mixed)
    assert [name for name, verdict in verdicts.items() if verdict.verdict == "overruled"] == ["Harmful"]
    assert verdicts["Small"].verdict == "kept"
    assert verdicts["Small"].fires == pytest.approx(0.4, abs=0.03)
    assert (verdicts["Giant"].verdict, verdicts["Giant"].fires, verdicts["Giant"].followed) == (
        "never fired",
        0,
        None,
    )


def test_a_rule_that_the_rest_of_the_network_cancels_is_overruled_at_full_strength(sorter):
    agent = insist(sorter("size_decides", "RULE Big: IF Size > 0.5 THEN Keep END"), [0, 50, 0])
    (verdict,) = agent.explain()
    assert (verdict.verdict, verdict.followed) == ("overruled", 0)
    assert verdict.strength_now == pytest.approx(verdict.strength_then, abs=1e-3)


def test_a_rule_is_judged_by_its_condition_as_given(sorter):
    agent = insist(sorter("size_decides", "RULE Big: IF Size > 0.2 THEN Keep END"), [0, 1.3, 0])
    slope = agent.advice.units[0].slope
    agent.network.net.links[POLICY, agent.network.layout.bias_at[0]] -= 0.4 * slope  # now Size > 0.6
    (verdict,) = agent.explain()
    assert verdict.fires == pytest.approx(0.8, abs=0.03)
    assert verdict.followed == pytest.approx(0.5, abs=0.05)
    assert verdict.verdict == "changed"


@pytest.mark.parametrize(
    ("conclusion", "q", "followed"),
    [
        ("DO_NOT Keep", [0, 0, 50], 1),
        ("DO_NOT Keep", [50, 0, 0], 0),
        ("(Keep OR Scrap)", [0, 50, 0], 1),
        ("PREFER Keep TO Scrap", [9, 0, 50], 1),
        ("PREFER Keep TO Scrap", [0, 9, 50], 0),
        ("Keep DO_NOT Scrap", [9, 0, 50], 0),
        ("NEVER Keep", [50, 0, 0], 1),
    ],
)
def test_what_following_means(sorter, conclusion, q, followed):
    (verdict,) = insist(sorter("size_decides", f"IF Dry THEN {conclusion} END"), q).explain()
    assert verdict.fires == pytest.approx(0.5, abs=0.03)
    if_followed = "kept" if "NEVER" in conclusion else "untested"
    assert (verdict.followed, verdict.verdict) == (followed, if_followed if followed else "overruled")


@pytest.mark.parametrize("learner", ["replay", "thesis", "advice-only"])
def test_an_untrained_agent_follows_plans_loops_and_terms_as_the_vote_goes(sorter, learner):
    advice = """
    RULE Seen: IF Size > 0.9 WITHIN 0.001 THEN REMEMBER WasHuge END
    RULE After STRENGTH 9: IF WasHuge THEN Polish END
    RULE Plan STRENGTH 4: IF Shine > 0.6 WITHIN 0.001 THEN MULTIACTION Scrap Polish Scrap END END
    RULE Loop STRENGTH 2: WHEN Weight > 280 REPEAT Scrap UNTIL Dry END
    RULE Usually: IF TRUE THEN Keep END
    """
    verdicts = by_name(sorter("size_decides", advice, learner=learner))
    assert [verdicts[name].verdict for name in ("Seen", "After", "Usually")] == ["untested"] * 2 + [
        "outvoted"
    ]
    assert {verdict.verdict for verdict in verdicts.values()} == {"untested", "outvoted"}
    assert set(verdicts["Usually"].outvoted_by) == {"Plan", "Loop", "After"}
    assert verdicts["Seen"].fires == pytest.approx(0.095, abs=0.02)
    assert verdicts["After"].fires == verdicts["Seen"].fires
    assert verdicts["Plan"].fires > 0.33  # Its condition holds in a fifth of the states.


def test_an_agent_with_no_second_environment_is_judged_on_its_memory():
    agent = ratle.Agent(known_rules.Sorter(known_rules.size_decides))
    plan = "IF Size > 0.5 THEN MULTIACTION Keep Keep END END"
    agent.advise(ratlec.compile_text(known_rules.VOCABULARY + plan))
    (verdict,) = agent.learn(300).explain()
    assert verdict.fires > 0.55


def test_each_player_of_a_team_is_judged():
    agent = ratle.Agent("ratle/Soccer-v0", learner="advice-only")
    agent.advise(ratlec.compile_file("examples/soccer/basics.rtl"))
    assert all(
        verdict.verdict in ("untested", "outvoted") and verdict.fires > 0
        for verdict in judge(AgentPolicy(agent), states=1000)
    )


def test_judging_leaves_training_as_it_was(sorter):
    judged, left = (sorter("size_decides", "IF Size > 0.3 THEN Keep END", 310) for _ in range(2))
    judged.explain()
    assert np.array_equal(judged.learn(200).network.net.dense, left.learn(200).network.net.dense)


@pytest.mark.parametrize(
    ("others", "by", "followed"),
    [
        ("RULE Two: IF Dry THEN Scrap END RULE Three: IF TRUE THEN Scrap END", {"Two", "Three"}, 0),
        (
            "RULE Two STRENGTH 2: IF Size > 0.5 THEN Scrap END RULE Ally: IF Dry THEN DO_NOT Polish END",
            {"Two"},
            0.5,
        ),
        ("RULE Tie: IF Dry THEN Scrap END", {"Tie"}, 0.5),
        ("RULE Ban: IF TRUE THEN NEVER Keep END", {"Ban"}, 0),
    ],
)
def test_an_outvoted_rule_names_its_opponents_and_has_its_true_share(sorter, others, by, followed):
    verdict = by_name(sorter("size_decides", f"RULE One: IF Dry THEN Keep END {others}"))["One"]
    assert (verdict.verdict, set(verdict.outvoted_by)) == ("outvoted", by)
    assert verdict.followed == pytest.approx(followed, abs=0.04)


@pytest.mark.parametrize("seed", [0, 2])
def test_a_harmful_rule_that_two_files_outvote_is_not_kept(seed):
    agent = ratle.Agent("MountainCar-v0", seed=seed)
    agent.advise("examples/mountain_car_mixed.rtl")
    agent.advise("examples/mountain_car.rtl")
    harmful = by_name(agent.learn(1_000))["Harmful"]
    assert (harmful.verdict, set(harmful.outvoted_by)) == ("outvoted", {"Forward", "Swing"})
    assert harmful.followed < 0.05


@pytest.mark.parametrize(("rule", "verdict"), [("Polish", "unproven"), ("Scrap", "kept")])
def test_a_rule_is_kept_only_by_an_agent_that_beats_random_play(sorter, rule, verdict):
    agent = by_weights(sorter("size_decides", f"IF TRUE THEN {rule} END", 40, updates=0))
    assert [(x.verdict, x.followed) for x in agent.explain()] == [(verdict, 1)]


def test_a_rule_that_never_reaches_the_goal_is_unproven():
    agent = advised(
        "MountainCar-v0", "USE mountain_car IF Velocity > 0 THEN PushLeft ELSE PushRight END", updates=0
    )
    assert agent.learn(400).explain()[0].verdict == "unproven"


def test_a_rule_that_has_just_arrived_is_untested(mixed):
    agent = mixed.copy()
    agent.advise(ratlec.compile_text("RULE Tiny: IF Size < 0.1 THEN Scrap END", after=[agent.advice]))
    assert [by_name(agent)[name].verdict for name in ("Small", "Tiny")] == ["kept", "untested"]


FOREACH = """
RULE Define: IF Size > 0.5 THEN INFER Big END
FOREACH (low, high, act) IN {(0, 0.5, Scrap), (0.5, 0.98, Keep), (0.98, 1, Polish)}
  RULE Do?(act): IF Size > ?(low) WITHIN 0.001 AND Size <= ?(high) WITHIN 0.001 THEN ?(act) END
  IF Big AND Weight > 400 + ?(low) THEN ?(act) END
END
RULE Dull: IF Size > 0.9 THEN NEVER Polish END
"""


def test_rules_that_advise_come_first_with_one_row_for_a_foreach(sorter):
    agent = sorter("size_decides", FOREACH, learner="advice-only")
    rows = list(with_worth(AgentPolicy(agent), agent.explain(), 2))
    assert [(x.name, len(x.rules)) for x in rows] == [
        ("DoScrap … DoPolish", 3),
        ("advice.rtl:11", 3),
        ("Dull", 1),
        ("Define", 1),
    ]
    assert (rows[0].fires, rows[0].followed) == pytest.approx((1, 0.98), abs=0.01)
    assert wording.remark(rows[0]) == "DoPolish outvoted"
    assert rows[0].worth.removed.change < -6
    assert [x["rule"] for x in rows[0].as_json()["members"]] == ["DoScrap", "DoKeep", "DoPolish"]


def test_rules_from_the_same_place_in_two_texts_stay_apart(sorter):
    agent = sorter("size_decides", "")
    for text in ("RULE A: IF Size > 0.5 THEN Keep END", "RULE B: IF Size < 0.5 THEN Keep END"):
        agent.advise(ratlec.compile_text(text, after=[agent.advice]))
    assert list(by_name(agent)) == ["A", "B"]


def test_worth_plays_the_episodes_that_are_asked_for_or_else_until_it_is_precise(sorter):
    agent = sorter("size_decides", "IF Size > 0.6 THEN Keep ELSE Scrap END", learner="advice-only")
    one, seven, sized = (next(with_worth(AgentPolicy(agent), agent.explain(), n)).worth for n in (1, 7, None))
    assert (one.episodes, one.removed.low, seven.episodes) == (1, None, 7)
    assert sized.removed.low < -20 * 2 / 3 < sized.removed.high < sized.removed.low + 0.7


def test_no_advice_has_no_verdicts():
    assert ratle.Agent(lambda: gymnasium.make("CartPole-v1")).explain() == []


def test_worth(mixed):
    worth = {verdict.name: verdict.worth for verdict in with_worth(AgentPolicy(mixed), mixed.explain(), 20)}
    assert worth["Harmful"].obeyed.low < worth["Harmful"].obeyed.change < worth["Harmful"].obeyed.high < -1
    assert worth["Small"].obeyed.low >= -0.1
    assert worth["Giant"].obeyed.high == worth["Giant"].removed.low == 0


def test_removing_the_rule_that_a_policy_rests_on_costs_its_return(sorter):
    advice = "RULE Big: IF Size > 0.6 THEN Keep ELSE Scrap END"
    agent = insist(sorter("size_decides", advice), [0, 0, 1e-3])
    (verdict,) = with_worth(AgentPolicy(agent), agent.explain(), 10)
    assert verdict.worth.removed.change == pytest.approx(-20, abs=0.5)
    assert verdict.worth.obeyed.change == pytest.approx(0, abs=0.2)


def test_no_episode_is_played_without_a_never(sorter):
    advice = """
    RULE Wet: IF NOT Dry THEN INFER Soaked END
    RULE Safe: IF Soaked THEN NEVER Keep END
    RULE Always: IF TRUE THEN Keep END
    """
    agent, kept = sorter("size_decides", advice, 1_000, learner="thesis"), []
    agent.task.eval_env.pay = lambda part, action: kept.append(bool(action == 0 and not part[3])) or 0.0
    found = review(AgentPolicy(agent), worth=True, episodes=3, care=0.1)
    assert [verdict.worth.removed is None for verdict in found.verdicts] == [True, False, False]
    assert set(kept) == {False}
