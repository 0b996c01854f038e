import pytest

from benchmarks import protocol
from benchmarks.peers.referee import Referee
from benchmarks.peers.rules import RULES

CAR = protocol.TASKS["MountainCar-v0"]


@pytest.mark.parametrize(
    ("returns", "step", "seconds"),
    [
        ([-110, -110, -110], 0, 0.0),
        ([-100, -100, -111, -100, -100, -100, -200], 3000, 1.5),
        ([-200, -100, -100], None, None),
    ],
)
def test_solved_is_the_first_of_three_in_a_row(returns, step, seconds):
    curve = [{"step": 1000 * i, "mean_return": r, "train_seconds": i / 2} for i, r in enumerate(returns)]
    result = protocol.result("any", CAR, 0, 10_000, curve)
    assert (result["solved_step"], result["solved_seconds"]) == (step, seconds)


def test_evaluations_thin_out_in_long_runs():
    steps = [0, 1024, 79_000, 800_000]
    assert [protocol.next_evaluation(CAR, step) for step in steps] == [1000, 2000, 80_000, 820_000]


def test_the_batched_evaluation_scores_as_one_episode_at_a_time_does():
    import gymnasium

    rule, env, total = RULES[CAR.id], gymnasium.make(CAR.id), 0.0
    for seed in protocol.evaluation_seeds(3):
        observation, over = env.reset(seed=seed)[0], False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(rule(observation))
            total, over = total + reward, terminated or truncated
    referee = Referee(CAR, 3, cap=400)
    referee.evaluate(0, lambda batch: [rule(row) for row in batch])
    assert referee.evaluations == [{"step": 0, "mean_return": total / 20, "train_seconds": 0.0}]
    assert (referee.due, referee.finished) == (400, False)
