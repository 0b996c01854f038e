"""The `rules` learner: known answers, choice, advice, linking and checkpoints."""

import collections
import math
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import ratle
import ratlec
from ratle.errors import SettingError

EXAMPLES = Path(__file__).parents[4] / "examples" / "soar"
VOCABULARY = ratlec.compile_text("INPUT Place INTEGER IN [0, 9] ACTION A, B, C")
ON = "rl -s learning on\nindiff -g\nindiff -e 0\n"


class Corridor(gymnasium.Env):
    """Goes on one place at each step, whatever is done, and pays by the action."""

    observation_space, action_space = gymnasium.spaces.Discrete(1000), gymnasium.spaces.Discrete(3)

    def __init__(self, length=1, pay=(1, 1, 1), cut=False):
        self.length, self.pay, self.cut, self.taken = length, pay, cut, []

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place += 1
        self.taken.append(action)
        over = self.place == self.length
        return self.place, self.pay[action], over and not self.cut, over and self.cut, {}


def rl(name, operator, value, tests=""):
    conditions = f"(state <s> ^operator <o> + {tests}) (<o> ^name {operator})"
    return f"sp {{{name} {conditions} --> (<s> ^operator <o> = {value})}}\n"


def soar(text, *after):
    return ratlec.compile_text(text, name="rules.soar", after=[VOCABULARY, *after])


def advice(text):
    return ratlec.compile_text(text, after=[VOCABULARY])


def taught(env, *deltas, **settings):
    agent = ratle.Agent(env, learner="rules", **settings)
    for delta in deltas:
        agent.advise(delta)
    return agent


def values(agent):
    return {rule: value for rule, _, value in agent.learner.values()}


def example(name, **settings):
    delta = ratlec.compile_file(EXAMPLES / f"{name}.soar")
    agent = ratle.Agent(delta.environment, **settings)
    agent.advise(delta)
    return agent


def test_left_right_gives_the_tutorials_values():
    agent, seen = example("left-right", epsilon=1.0), collections.defaultdict(dict)
    for _ in range(30):
        for rule, updates, value in agent.learn(episodes=1).learner.values():
            seen[rule][updates] = value
    assert [seen["left-right*rl*right"][n] for n in (1, 2, 3, 4)] == pytest.approx([0.3, 0.51, 0.657, 0.7599])
    assert [seen["left-right*rl*left"][n] for n in (1, 2)] == pytest.approx([-0.3, -0.51])


@pytest.mark.parametrize(("settings", "value"), [({}, -3), ({"learner": "rules", "learning_rate": 0.9}, -9)])
def test_the_junction_robot_blames_the_rule_that_led_to_yellow(settings, value):
    agent = example("junction", env_args={"max_steps": 1000}, **settings).learn(episodes=1)
    assert sorted(values(agent).values()) == pytest.approx([value] + [0] * 15)


def test_the_junction_robot_learns_to_keep_off_yellow():
    agent = example("junction", env_args={"payoff": 1})
    assert agent.evaluate(5).mean() == -10
    assert agent.learn(episodes=50).evaluate(5).mean() == 0


def test_both_drivers_learn_the_same_values():
    wrapped = taught(gymnasium.Wrapper(gymnasium.make("ratle/Junction-v0")), example("junction").advice)
    assert wrapped.learn(300).learner.values() == example("junction").learn(300).learner.values()


@pytest.mark.parametrize("learner", ["replay", "thesis"])
def test_reward_rules_teach_every_learner_and_stay_out_of_scores(learner):
    reward = "sp {r (state <s> ^reward-link <r> ^place 1) --> (<r> ^reward.value 1)}"

    class Doors(Corridor):
        def step(self, action):
            return action, 0.0, True, False, {}

    for door in (1, 2):
        agent = ratle.Agent(Doors, learner=learner)
        agent.advise(soar(reward.replace("place 1", f"place {door}")))
        assert agent.learn(1500).predict(0)[0] == door
        assert not agent.evaluate(2).any()


def test_a_cut_episode_is_bootstrapped_and_an_ended_one_is_not():
    rules = soar(ON + rl("first", "a", 1, "^place 0") + rl("second", "a", 10, "^place 1"))
    assert values(taught(Corridor(cut=True), rules).learn(1))["first"] == pytest.approx(1 + 0.3 * 9)
    assert values(taught(Corridor(), rules).learn(1))["first"] == 1


def test_a_rule_for_several_operators_has_one_value():
    agent = taught(Corridor(), soar(ON + rl("both", "<< a b >>", 5))).learn(1)
    assert [x.weight for x in agent.network.trained().links if x.target.startswith("action:")] == [3.8, 3.8]


@pytest.mark.parametrize(
    ("settings", "preferences", "odds"),
    [
        ({"exploration": "softmax"}, (1, 3, -2), (1, 3, 0)),
        ({"exploration": "softmax"}, (0, -3, -2), (1, 1, 1)),
        ({"exploration": "boltzmann", "temperature": 2}, (0, 2, -2), (1, math.e, 1 / math.e)),
        ({"epsilon": 0.3}, (0, 2, 1), (0.1, 0.8, 0.1)),
        ({"epsilon": 0}, (2, 0, 2), (1, 0, 1)),
        ({"epsilon": 1, "epsilon_factor": 0.5}, (0, 2, 1), (0, 1, 0)),
        ({"epsilon": 1, "epsilon_drop": 1 / 2000}, (0, 2, 1), (1, 10, 1)),
    ],
)
def test_choices_have_soars_odds(settings, preferences, odds):
    env, rules = Corridor(), "".join(rl(x, x, value) for x, value in zip("abc", preferences, strict=True))
    taught(env, soar("indiff -g\n" + rules), **settings).learn(4000)
    assert np.bincount(env.taken, minlength=3) / 4000 == pytest.approx(np.divide(odds, sum(odds)), abs=0.025)


def test_learning_is_off_until_the_file_or_the_user_turns_it_on():
    rules = soar(rl("only", "a", 5))
    assert values(taught(Corridor(), rules).learn(3)) == {"only": 5}
    assert values(taught(Corridor(), rules, learning=True).learn(1)) == {"only": 3.8}


def test_the_users_settings_stand_over_each_files(tmp_path):
    first = soar(ON + "rl -s learning-rate 0.5\nrl -s discount-rate 0.5\n" + rl("only", "a", 5))
    agent = taught(Corridor, first, discount=0.25)
    agent.save(tmp_path / "agent")
    for each in (agent, ratle.Agent.load(tmp_path / "agent", env=Corridor)):
        assert (each.settings.rate, each.settings.discount) == (0.5, 0.25)
        each.advise(soar("rl -s learning-rate 0.75\nrl -s discount-rate 1", first))
        assert (each.settings.rate, each.settings.discount) == (0.75, 0.25)
        assert values(each.learn(1)) == {"only": 2}


def test_a_bad_setting_in_a_later_delta_changes_nothing():
    agent = taught(Corridor(), soar(ON + rl("only", "a", 5)))
    with pytest.raises(SettingError, match="`rate` can't be 7"):
        agent.advise(soar(ON + rl("other", "b", 1)).model_copy(update={"settings": {"rate": 7}}))
    assert values(agent.learn(1)) == {"only": 3.8}


TRACED = ON + "rl -s eligibility-trace-decay-rate 0.9\nindiff -e 0.3\n"
TRACED += (
    "gp {t (state <s> ^operator <o> + ^place [0 1 3 4]) (<o> ^name [a b c]) --> (<s> ^operator <o> = 0)}\n"
)


@pytest.mark.parametrize("steps", range(1, 7))
def test_traces_and_gaps_survive_linking_and_saving_at_any_step(tmp_path, steps):
    def env():
        return Corridor(6, (1, 2, 3))

    idle = advice("RULE Idle: IF Place = 9 THEN A END")
    plain, agent = taught(env, soar(TRACED)).learn(40), taught(env, idle, soar(TRACED), baseline=False)
    agent.learn(steps).advise(ratlec.compile_text("FORGET Idle", after=[idle]))
    agent.save(tmp_path / "agent")
    assert (
        ratle.Agent.load(tmp_path / "agent", env=env).learn(40 - steps).learner.values()
        == plain.learner.values()
    )


def test_a_replaced_rule_starts_afresh_and_the_others_carry_on():
    agent = taught(Corridor(3), soar(ON + rl("one", "a", 1) + rl("two", "a", 1, "^place < 5"))).learn(1)
    kept = agent.learner.values()[1]
    agent.advise(soar(ON + rl("one", "a", 7) + rl("two", "a", 1, "^place < 5")))
    assert agent.learner.values() == [kept, ("one", 0, 7)]


def test_advice_has_only_its_strengths_tuned():
    text = "RULE Good STRENGTH 0: IF Place < 0.5 WITHIN 3 THEN B ELSE C END RULE Bad: IF TRUE THEN A END"
    agent = taught(Corridor(pay=(-3, -1, -2)), advice(text), epsilon=0.5).learn(2000)
    assert values(agent) == pytest.approx({"Good": 0.5, "Bad": -0.5})
    trained = agent.network.trained()
    assert trained.units == agent.advice.units
    moved = [new for new, old in zip(trained.links, agent.advice.links, strict=True) if new != old]
    assert [x.weight for x in moved] == pytest.approx([1, 1, -1])
    refined = ratlec.decompile(ratlec.rebuild(agent.learner.refined()))
    assert "RULE Bad STRENGTH 0.5" in refined.replace("0.49999999999", "0.5")
    assert "THEN DO_NOT A" in refined


def test_good_advice_survives_rewards_that_are_all_negative():
    text = """USE cliff_walking
    IF Row = 3 THEN Up ELSEIF Column = 11 THEN Down ELSE Right END
    IF Row = 2 AND Column < 11 THEN DO_NOT Down END"""
    assert taught("CliffWalking-v1", ratlec.compile_text(text)).learn(3000).evaluate(1) == [-13]
