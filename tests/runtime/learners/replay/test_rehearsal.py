"""Bouts played inside the model: where they end, what they score, and when they count."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from ratle import Agent
from ratle.kernels.jit import bind
from ratle.kernels.random import stream
from ratle.learners.replay.adam import CHALLENGER
from ratle.learners.replay.bouts import end_bout
from ratle.learners.replay.rehearsal import calibrate, rehearse, review
from ratle.learners.replay.trials import BETTER, CHALLENGING, NO_BETTER, UNSURE
from ratle.learners.replay.walls import locate, new_walls, note_ending, note_passage
from ratle.learners.stepping import TERMINATED
from ratle.network.forward import POLICY
from tests.runtime.support import advised, differences

NAMES = "INPUT Place IN [-10, 10]\nACTION Back, Forward\n"


class Corridor(gymnasium.Env):
    """Start between 0 and 1. Each step is half a metre and costs 1, but the one that passes 5 pays 3."""

    observation_space, action_space = spaces.Box(-10, 10, (1,)), spaces.Discrete(2)

    def __init__(self, mask=(1, 1)):
        self.info = {"action_mask": np.array(mask)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = self.np_random.random(), 0
        return [self.place], {}

    def step(self, action):
        self.place, self.steps = self.place + action - 0.5, self.steps + 1
        info = self.info if self.steps == 3 else {}
        return [self.place], 3 if self.place > 5 else -1, self.place > 5, self.steps == 16, info


def call(kernel, *arguments):
    return bind(kernel, *arguments)(*arguments)


def test_an_ending_is_put_down_to_the_wall_that_most_have_passed_until_an_episode_goes_further():
    walls = new_walls(2)

    def place(*slots):
        return call(locate, walls, np.array(slots, np.float32), -1.0)

    for slots in ([-1.0, -1.0], [1.0, 1.0]):
        call(note_passage, walls, np.array(slots))
    for slots in ([1.2, 0.0], [1.4, 1.4]):
        call(note_ending, walls, np.array(slots), 7.0)
    assert [place(1.05, 0)[:2], place(1.15, 0)[:2], place(0, 2)[:2]] == [(False, -1), (True, 7), (False, -1)]
    assert [place(0.5, 0)[2], place(0, -3.1)[2], place(np.nan, 0)[2]] == pytest.approx(
        [0.5, 3.1, np.inf], 1e-4
    )
    call(note_passage, walls, np.array([1.3, 0.0]))
    assert place(1.5, 0)[:2] == (False, -1)


@pytest.fixture
def staged():
    """After a rehearsal of a policy that goes back, and a challenger that goes forward."""
    agent = advised(Corridor, NAMES + "IF TRUE THEN Forward END").learn(3_000)
    state, net = agent.learner.state, agent.network.net
    net.dense[[POLICY, CHALLENGER]] = 0
    net.links[POLICY], net.links[CHALLENGER] = net.wiring.given, net.wiring.given
    net.links[POLICY, state.leads > 0] *= -1
    state.standings[["record", "held"]] = -16, 3
    state.stage.tally[["fresh", "believed", "cut_at"]] = True, False, 16
    cast = state.stage, state.effects, net, state.batch, state.standings
    assert call(calibrate, *cast, stream(0))
    assert call(rehearse, *cast)
    return state


def test_a_rehearsal_scores_what_real_bouts_would(staged):
    steps = np.ceil((5 - staged.stage.openings[: staged.stage.tally[0].genuine, 0]) / 0.5)
    assert staged.stage.tally[0].expected == pytest.approx(np.mean(4 - steps), abs=0.3)
    assert staged.stage.tally[0].rival == pytest.approx(-16, abs=0.5)


@pytest.mark.parametrize(
    ("slip", "record", "verdict"),
    [
        (0, -16, BETTER),
        (3, -16, BETTER),
        (11, -16, UNSURE),
        (0, -10, BETTER),
        (0, -4, UNSURE),
    ],
)
def test_its_lead_counts_only_beyond_what_it_got_wrong_about_real_scores(staged, slip, record, verdict):
    """The challenger's rehearsed score is about -6, so it leads by 10."""
    staged.standings["advised"] = True
    staged.standings[["score", "record"]] = staged.stage.tally[0].here - slip, record
    assert call(review, staged.stage, staged.standings) == verdict


@pytest.mark.parametrize(("form", "verdict"), [(-16, NO_BETTER), (-10, UNSURE)])
def test_it_holds_back_other_challengers_only_while_their_form_is_no_better(staged, form, verdict):
    staged.stage.tally[["fresh", "believed"]] = False, True
    staged.standings[["score", "form"]] = -10, form
    assert call(review, staged.stage, staged.standings) == verdict


@pytest.mark.parametrize(("mask", "rehearsed"), [((1, 1), True), ((0, 1), False)])
def test_there_is_none_where_the_environment_masks_actions(mask, rehearsed):
    agent = Agent(lambda: Corridor(mask)).learn(2_000)
    assert (agent.learner.state.stage.tally[0].held_at > 0) == rehearsed


def test_there_is_none_while_every_episode_scores_the_same():
    assert Agent("MountainCar-v0", episode_limit=30).learn(1_500).learner.state.stage.tally[0].held_at == 0


def test_a_copy_made_between_rehearsals_goes_on_as_the_original_does():
    agent = Agent("CartPole-v1").learn(1_000)
    assert agent.learner.state.stage.tally[0].held_at > 0
    assert differences(agent.copy().learn(1_000), agent.learn(1_000)) == []


def test_a_match_runs_its_course_whatever_rehearsals_have_said():
    agent = Agent("CartPole-v1").learn(3_000).learn(episodes=1)
    state = agent.learner.state
    state.standings["rematches"], state.stage.tally["believed"] = 1, True
    assert agent.learn(episodes=12).learner.state.standings[0].rematches == 0


def test_a_model_that_wrongs_any_policy_cannot_crown_one_that_really_scored_less(staged):
    staged.standings[["score", "record", "advised"]] = staged.stage.tally[0].here, 20, False
    assert call(review, staged.stage, staged.standings) == UNSURE


def test_a_rating_is_no_higher_than_both_the_rehearsal_and_the_real_score():
    agent = advised(Corridor, NAMES + "IF TRUE THEN Forward END").learn(100)
    state = agent.learner.state
    state.stage.tally[["fresh", "here", "expected", "gain", "margin"]] = True, 20, 400, 300, 0
    state.standings[["bout", "counts", "score", "advised", "rematches"]] = CHALLENGING, True, 500, False, 0
    call(end_bout, state, agent.network.net, TERMINATED)
    assert state.standings[0].record == 500
