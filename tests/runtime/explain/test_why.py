import numpy as np
import pytest

import ratle


def test_the_shares_add_up_to_the_q_values_behind_the_action(mixed):
    for observation in np.random.default_rng(0).random((20, 4)) * (1, 200, 2, 0) + (0, 100, -1, 1):
        found = mixed.explain(observation)
        q = mixed.learner.in_reward_units(mixed.network.evaluate(observation[None]).q[0])
        assert found.rest + sum(found.rules.values()) == pytest.approx(q)
        assert found.action == found.actions[mixed.predict(observation)[0]]


@pytest.mark.parametrize("learner", ["replay", "advice-only"])
def test_before_learning_the_rules_are_all_there_is(sorter, learner):
    advice = """
    RULE Big: IF Size > 0.5 THEN Keep END
    RULE Wet STRENGTH 0.5: IF NOT Dry THEN DO_NOT Polish END
    RULE Dull: IF Shine < 0 THEN NEVER Keep END
    RULE Heavy: IF Weight > 250 THEN Scrap END
    """
    found = sorter("size_decides", advice, learner=learner).explain([0.9, 120, -0.5, 0])
    full = found.rules["Big"][0]
    assert found.firing == ("Big", "Wet", "Dull")
    assert found.rules["Wet"] == pytest.approx([0, 0, -full / 2], abs=full / 20)
    assert found.rest == pytest.approx(0, abs=1e-9)
    assert (found.forbidden, found.action) == ({"Keep": ("Dull",)}, "Scrap")
    assert "Keep is forbidden by Dull" in str(found)
    assert "Heavy" not in str(found)


def test_a_plan_is_explained_with_the_state_from_predict(sorter):
    agent = sorter("size_decides", "RULE Plan: IF Dry THEN MULTIACTION Scrap Polish END END")
    dry, wet = np.float32([0.5, 200, 0, 1]), np.float32([0.5, 200, 0, 0])
    _, state = agent.predict(dry)
    assert agent.explain(wet).firing == ()
    assert (agent.explain(wet, state).firing, agent.explain(wet, state).action) == (("Plan",), "Polish")


@pytest.mark.parametrize("observation", [[1, 2], np.zeros((3, 4)), [np.nan, 0, 0, 0], "text"])
def test_an_observation_that_does_not_fit_is_refused(mixed, observation):
    with pytest.raises(ratle.TaskError, match="doesn't fit"):
        mixed.explain(observation)
