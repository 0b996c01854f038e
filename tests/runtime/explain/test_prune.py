import numpy as np
import pytest

import ratle
import ratlec
from benchmarks import known_rules


def names(agent):
    return [rule.id for rule in agent.advice.rules]


def test_pruning_forgets_the_overruled_rule_and_loses_nothing(mixed):
    agent = mixed.copy()
    assert [verdict.name for verdict in agent.prune()] == ["Harmful"]
    assert names(agent) == ["Small", "Dull", "Shiny", "Giant"]
    assert len(agent.advice.units) < len(mixed.advice.units)
    assert agent.evaluate(30).mean() >= mixed.evaluate(30).mean() - 0.2
    assert agent.prune() == []


def test_a_term_goes_with_its_last_reader_and_never_stays(sorter):
    advice = """
    RULE Tiny: IF Size < 0.3 THEN INFER Small END
    RULE Bad: IF Small THEN Keep END
    RULE Safe: IF Dry THEN NEVER Polish END
    """
    agent = sorter("size_decides", advice, 3_000, discount=0.0)
    assert [verdict.name for verdict in agent.prune()] == ["Bad", "Tiny"]
    assert names(agent) == ["Safe"]


@pytest.mark.parametrize(("decay", "left"), [(0.0, ["Giant"]), (0.005, [])])
def test_weight_decay_lets_unused_advice_be_pruned(sorter, decay, left):
    agent = sorter(
        "size_decides", "RULE Giant: IF Size > 3 THEN Keep END", 4_000, discount=0.0, advice_decay=decay
    )
    agent.prune()
    assert names(agent) == left


@pytest.mark.parametrize("saved", [False, True])
def test_forget_withdraws_one_rule_and_keeps_what_others_share(sorter, tmp_path, saved):
    advice = """
    RULE First: IF Size > 0.6 AND Dry THEN Keep END
    RULE Second: IF Size > 0.6 AND NOT Dry THEN Polish END
    """
    agent = sorter("size_decides", advice, 500)
    wet = np.float32([0.9, 200, 0, 0])
    before, units = agent.explain(wet), {unit.id: unit for unit in agent.network.trained().units}
    forget = ratlec.compile_text("FORGET First", after=[ratlec.compile_text(known_rules.VOCABULARY + advice)])
    if saved:
        agent.save(tmp_path / "agent")
        agent = ratle.Agent.load(tmp_path / "agent", agent.task.source)
    agent.advise(forget)

    assert names(agent) == ["Second"]
    kept = agent.network.trained().units
    assert [unit.label for unit in kept] == [x.label for x in units.values() if "Second" in x.rules]
    assert [unit.bias for unit in kept] == [units[unit.id].bias for unit in kept]
    assert agent.explain(wet).rules["Second"] == pytest.approx(before.rules["Second"], rel=0.01)
    assert [verdict.name for verdict in agent.learn(100).explain()] == ["Second"]


def test_a_rule_that_others_always_outvote_is_pruned_and_a_default_stays(sorter):
    advice = """
    RULE Big STRENGTH 3: IF Size > 0.6 THEN Keep END
    RULE Usually: IF TRUE THEN Scrap END
    RULE Unheard: IF Size > 0.8 THEN Polish END
    """
    agent = sorter("size_decides", advice, learner="advice-only")
    assert [(x.name, x.verdict) for x in agent.prune()] == [("Unheard", "outvoted")]


def test_an_agent_no_better_than_random_play_prunes_nothing(sorter):
    advice = "RULE Wrong STRENGTH 3: IF TRUE THEN Polish END RULE Right: IF Size > 0.6 THEN Keep END"
    assert sorter("size_decides", advice, learner="advice-only").prune() == []
