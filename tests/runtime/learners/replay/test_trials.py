"""Who plays, and when the policy changes, on scripted scores."""

import numpy as np
import pytest

from ratle import Agent
from ratle.kernels.jit import bind
from ratle.learners.replay.adam import CHALLENGER
from ratle.learners.replay.trials import (
    BETTER,
    CHALLENGING,
    DEFENDING,
    EXPLORING,
    NO_BETTER,
    RETRYING,
    UNSURE,
    WILD,
    line_up,
    note_hint,
    settle,
    standings,
)
from ratle.network.forward import POLICY


class Ring:
    """Each challenger's weights are its number, and the advice's are 0."""

    def __init__(self, *advice):
        self.net, self.table, self.challengers = Agent("MountainCar-v0").network.net, standings(), 0
        self.net.dense[POLICY], self.table["advised"] = 0, True
        self.settle = bind(settle, self.table, self.net, False, UNSURE, 0.0)
        self.line_up, self.note_hint = (
            bind(line_up, self.table, 0.5, False),
            bind(note_hint, self.table, False),
        )
        self.play(EXPLORING, -200)
        self.play(DEFENDING, *advice)

    def play(self, bout, *scores, timed_out=False, verdict=UNSURE, telling=False):
        for score in scores:
            if bout == CHALLENGING and not self.table[0]["rematches"]:
                self.challengers += 1
                self.net.dense[CHALLENGER] = self.challengers
            self.table[["bout", "score", "length"]] = bout, score, 100
            self.settle(self.table, self.net, timed_out, verdict, float(score))
            self.note_hint(self.table, telling)
        return int(self.net.dense[POLICY].max())

    def next_bout(self):
        self.line_up(self.table, 0.5, False)
        return self.table[0]["bout"]


def test_advice_is_replaced_by_a_steady_lead_but_not_by_one_lucky_bout():
    assert Ring(-120, -118, -121).play(CHALLENGING, -100, -102, -99) == 3
    assert Ring(-120, -118, -121).play(CHALLENGING, -150, -160, -140, -60) == 0


@pytest.mark.parametrize(
    ("explored", "telling", "challenged", "policy"),
    [
        ((90, 80), True, -20, 1),
        ((90, 80), True, -130, 0),
        ((90, -130), True, -20, 0),
        ((90, 80), False, -20, 0),
    ],
)
def test_two_telling_explorations_vouch_for_a_challenger(explored, telling, challenged, policy):
    ring = Ring(-120, -118, -121)
    ring.play(EXPLORING, *explored, telling=telling)
    assert (ring.next_bout() == CHALLENGING) == (telling and min(explored) > 0)
    assert ring.play(CHALLENGING, challenged) == policy


def test_advice_that_scored_the_worst_needs_no_proof_against_it():
    assert Ring(-200, -200).play(CHALLENGING, -200, -200, -190) == 3


def test_advice_is_not_shielded_by_its_own_disasters():
    assert Ring(-600, -400, -21_000).play(CHALLENGING, -100, -20, -110) == 3
    assert Ring(-600, -10, -3_000).play(CHALLENGING, -100, -20, -110) == 3


def test_a_policy_that_was_only_lucky_gives_way_to_the_advice_again():
    ring = Ring(-120, -118, -121)
    assert ring.play(CHALLENGING, -100, -102, -99) == 3
    assert ring.play(DEFENDING, -200, -200) == 0


def test_a_collapse_leaves_the_policy_as_it_was_and_a_recovery_renews_it():
    ring = Ring(-120, -118, -121)
    assert ring.play(CHALLENGING, -100, -102, -99, -180, -200) == 3
    assert ring.play(CHALLENGING, *range(-95, -85)) == 15


def share_held_by_advice(seed):
    """The advice wins 80% of its bouts, and every challenger half."""
    ring, random, held = Ring(), np.random.default_rng(seed), [True]
    ring.table["worst"] = 0
    for _ in range(1_000):
        bout = ring.next_bout()
        chance = 0.8 if bout == RETRYING or (bout == DEFENDING and held[-1]) else 0.5
        held.append(ring.play(bout, random.random() < chance) == 0)
    return np.mean(held)


def test_worse_challengers_seldom_hold_the_place_of_advice_in_a_game_of_luck():
    assert np.mean([share_held_by_advice(seed) for seed in range(200)]) > 0.9


def test_wild_cards_play_only_while_every_score_is_the_same():
    ring = Ring(-200, -200, -200)
    ring.table["bouts"] = 4
    assert ring.next_bout() == WILD
    ring.play(WILD, -150)
    assert ring.next_bout() != WILD


def test_after_a_few_ties_a_perfect_policy_stays_until_it_fails():
    ring = Ring(-120, -118, -121)
    assert ring.play(CHALLENGING, *[0] * 10) == 6
    ring.play(DEFENDING, -30)
    assert ring.play(CHALLENGING, 0) == 11


def test_one_of_many_uneven_challengers_can_win_a_match_against_fair_advice():
    ring = Ring(-20, -70, -30)
    assert ring.play(CHALLENGING, -190, -180, -190, 0, -190, -190, 0, -1) == 0
    assert ring.next_bout() == CHALLENGING
    assert ring.play(CHALLENGING, *[0] * 5) == 8


def test_a_match_ends_with_the_first_bout_that_is_lost():
    ring = Ring(-20, -70, -30)
    assert ring.play(CHALLENGING, -190, -180, -190, 0, -190, -190, 0, -1, 0, -50) == 0
    assert ring.next_bout() != CHALLENGING


def test_advice_plays_before_it_can_be_replaced_even_while_every_score_is_the_same():
    ring = Ring()
    ring.play(EXPLORING, 500, 500, 500)
    assert ring.next_bout() == DEFENDING


def test_a_challenger_that_beats_advice_on_probation_must_also_beat_the_policy_before_it():
    ring = Ring(-120)
    ring.table[["probation", "floor_held", "floor"]] = True, 3, -100
    assert ring.play(CHALLENGING, -110, verdict=BETTER) == 0
    assert ring.play(CHALLENGING, -90, verdict=BETTER) == 2
    assert ring.table[0]["floor"] == -100


def test_a_rehearsal_overrules_the_luck_of_real_bouts():
    assert Ring(-120, -118, -121).play(CHALLENGING, -110, verdict=BETTER) == 1
    assert Ring(-120, -118, -121).play(CHALLENGING, *[-90] * 6, verdict=NO_BETTER) == 0


def test_weak_advice_gives_way_at_once_to_a_far_better_score():
    assert Ring(-190, -185, -180, -185, -185).play(CHALLENGING, 0) == 1
    assert Ring(-120, -118, -121, -120, -120).play(CHALLENGING, 0) == 0


@pytest.mark.parametrize(("timed_out", "again"), [(True, False), (False, True)])
def test_advice_that_runs_out_of_time_at_the_worst_score_does_not_play_again_at_once(timed_out, again):
    ring = Ring()
    ring.play(DEFENDING, -500, timed_out=timed_out)
    assert (ring.next_bout() == DEFENDING) == again


def test_wild_cards_return_when_one_lucky_bout_is_followed_by_a_run_of_equal_ones():
    ring = Ring(-200, -200, -200)
    ring.play(CHALLENGING, -190)
    ring.play(EXPLORING, -200, -200, -200)
    assert ring.next_bout() == WILD
