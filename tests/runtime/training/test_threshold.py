import gymnasium
import pytest
from gymnasium import wrappers
from gymnasium.envs.registration import EnvSpec

from ratle import Agent
from ratle.training import Plan, Training


def car(**arguments):
    return gymnasium.make("MountainCar-v0", **arguments)


class Shaped(gymnasium.Wrapper):
    def step(self, action):
        seen, reward, *rest = self.env.step(action)
        return seen, reward + abs(seen[1]), *rest


class Nearer(gymnasium.Wrapper):
    def reset(self, *, seed=None, options=None):
        return self.env.reset(seed=seed, options={"low": 0.4, "high": 0.45})


def threshold(make, **settings):
    return Training(Agent(make, **settings)).threshold


AS_REGISTERED = {
    "plain": car,
    "drawn": lambda: car(render_mode="rgb_array"),
    "defaults": lambda: car(max_episode_steps=200, goal_velocity=0),
    "counted": lambda: wrappers.RecordEpisodeStatistics(car()),
    "seen otherwise": lambda: wrappers.FrameStackObservation(wrappers.FlattenObservation(car()), 2),
}
ALTERED = {
    "shorter": lambda: car(max_episode_steps=50),
    "longer": lambda: car(max_episode_steps=500),
    "limited again": lambda: wrappers.TimeLimit(car(), 50),
    "unlimited": lambda: car().unwrapped,
    "argument": lambda: car(goal_velocity=0.02),
    "shaped": lambda: Shaped(car()),
    "shaped underneath": lambda: wrappers.TimeLimit(Shaped(car().unwrapped), 200),
    "shaped in between": lambda: wrappers.RecordEpisodeStatistics(Shaped(car())),
    "normalized": lambda: wrappers.NormalizeReward(car()),
    "sticky": lambda: wrappers.StickyAction(car(), 0.5),
    "other starts": lambda: Nearer(car()),
}


@pytest.mark.parametrize("make", AS_REGISTERED.values(), ids=AS_REGISTERED)
def test_it_holds_for_the_task_as_registered(make):
    assert threshold(make) == -110


@pytest.mark.parametrize("make", ALTERED.values(), ids=ALTERED)
def test_and_for_no_other(make):
    assert threshold(make) is None


def test_an_episode_limit_alters_the_task_if_it_cuts_anything():
    assert [threshold(car, episode_limit=limit) for limit in (199, 200)] == [None, -110]


def test_a_registration_may_bring_wrappers_of_its_own(monkeypatch):
    spec = EnvSpec("Shaped-v0", lambda: Shaped(car().unwrapped), reward_threshold=-90, max_episode_steps=200)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    assert threshold(spec.id) == -90
    assert threshold(lambda: Shaped(gymnasium.make(spec.id))) is None


def test_a_target_of_ones_own_always_holds():
    assert Training(Agent(ALTERED["shorter"]), Plan(target_return=-40)).threshold == -40
