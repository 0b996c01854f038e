import pytest

from ratle.training.history import Evaluation, Plan
from ratle.training.pacing import ending, next_evaluation


def stop(score, threshold, spread=5.0, advice_at=None, **facts):
    """Where a run with this learning curve would end, and why."""
    rows, step = [], 0
    while step < 10**7:
        arrivals = advice_at is not None and step >= advice_at
        times = {"train_seconds": 0, "cpu_seconds": 0, "eval_episodes": 20} | facts
        rows.append(
            Evaluation(
                step=step, episode=0, mean_return=score(step), std_return=spread, arrivals=arrivals, **times
            )
        )
        if reason := ending(rows, threshold):
            return reason, step
        step = next_evaluation(Plan(), step)


@pytest.mark.parametrize(
    ("plan", "count", "expected"),
    [
        (Plan(), 0, 1000),
        (Plan(), 19_000, 20_000),
        (Plan(), 20_000, 22_000),
        (Plan(), 10**6, 1_100_000),
        (Plan(episodes=9), 0, 10),
        (Plan(eval_every=7), 15, 21),
    ],
)
def test_marks(plan, count, expected):
    assert next_evaluation(plan, count) == expected


def test_a_long_plateau_below_the_threshold_is_waited_out():
    assert stop(lambda step: -200 if step < 120_000 else -100, -110) == ("solved", 150_000)
    assert stop(lambda _: -200, -110) == ("levelled", 150_000)


def test_a_narrow_pass_or_a_lucky_one_is_not_enough():
    assert stop(lambda step: -100, -110) == ("solved", 10_000)
    assert stop(lambda step: -109, -110) == ("solved", 20_000)
    assert stop(lambda step: -100 if 3000 <= step < 9000 or step >= 40_000 else -130, -110) == (
        "solved",
        50_000,
    )


def test_a_dip_that_luck_explains_does_not_start_the_wait_again():
    assert stop(lambda step: -111 if step == 9_000 else -100, -110) == ("solved", 10_000)
    assert stop(lambda step: -112 if step == 9_000 else -100, -110) == ("solved", 20_000)


def test_parts_of_episodes_decide_nothing():
    assert stop(lambda _: -100, -110, cut_at=1_000) is None


def test_small_gains_past_the_threshold_do_not_keep_it_going():
    assert stop(lambda step: step / 200, 200) == ("solved", 60_000)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_with_no_threshold_it_waits_as_long_again_as_the_climb_took(scale):
    assert stop(lambda step: scale * min(step, 50_000) / 500, None, 5 * scale) == ("levelled", 100_000)


def test_no_sign_of_reward_earns_more_patience_and_so_does_new_advice():
    assert stop(lambda _: 0, None) == ("levelled", 30_000)
    assert stop(lambda _: 0, None, spread=0) == ("levelled", 100_000)
    assert stop(lambda _: 0, None, advice_at=20_000) == ("levelled", 50_000)
