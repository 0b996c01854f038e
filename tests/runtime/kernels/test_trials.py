"""Who plays, and when the policy changes, on scripted scores."""

import numpy as np

from ratle import Agent
from ratle.kernels.adam import CHALLENGER
from ratle.kernels.jit import bind
from ratle.kernels.network import POLICY
from ratle.kernels.trials import CHALLENGING, DEFENDING, EXPLORING, RETRYING, WILD, line_up, settle, standings


class Ring:
    """Each challenger's weights are its number, and the advice's are 0."""

    def __init__(self, *advice):
        self.net, self.table, self.challengers = Agent("MountainCar-v0").network.net, standings(), 0
        self.net.dense[POLICY], self.table["advised"] = 0, True
        self.play(EXPLORING, -200)
        self.play(DEFENDING, *advice)

    def play(self, bout, *scores):
        for score in scores:
            if bout == CHALLENGING:
                self.challengers += 1
                self.net.dense[CHALLENGER] = self.challengers
            self.table[["bout", "score", "length"]] = bout, score, 100
            bind(settle, self.table, self.net)(self.table, self.net)
        return int(self.net.dense[POLICY].max())

    def next_bout(self):
        bind(line_up, self.table, 0.5)(self.table, 0.5)
        return self.table[0]["bout"]


def test_advice_is_replaced_by_a_steady_lead_but_not_by_one_lucky_bout():
    assert Ring(-120, -118, -121).play(CHALLENGING, -100, -102, -99) == 3
    assert Ring(-120, -118, -121).play(CHALLENGING, -150, -160, -140, -60) == 0


def test_advice_that_scored_the_worst_needs_no_proof_against_it():
    assert Ring(-200, -200).play(CHALLENGING, -200, -200, -190) == 3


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
    assert np.mean([share_held_by_advice(seed) for seed in range(20)]) > 0.9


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
