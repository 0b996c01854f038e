import gymnasium
import numpy as np
import pytest

from benchmarks import protocol
from benchmarks.peers.scoring import Scorer
from benchmarks.protocol import Counted, Levels, Point, Referee, Run, Score
from benchmarks.suite.tasks import TASKS


def run_of(scores, error=0.0, **fields):
    curve = [Point(1000 * at, at, at / 2, 0.0, score, error) for at, score in enumerate(scores)]
    return Run("rough", "any", 0, 10_000, curve=curve, **fields)


def steps_evaluated(policy, cap=1000, **options):
    referee = Referee(Run("rough", "any", 0, cap), 1.0, **options)
    while not referee.finished:
        referee.experience.steps = referee.due
        referee.evaluate(lambda: Score(policy(referee.due)))
    return [point.step for point in referee.run.curve]


@pytest.mark.parametrize(
    ("scores", "step"), [([5, 5, 5], 0), ([6, 6, 4, 6, 6, 6, 0], 3000), ([0, 6, 6], None)]
)
def test_learned_is_the_first_of_three_in_a_row(scores, step):
    assert getattr(run_of(scores).learned(5), "step", None) == step


def test_the_target_and_the_floor():
    levels = Levels(random=-100, rough=20, best=100)
    assert (levels.target, levels.floor(20)) == (80, 0)


def test_a_fall_must_be_clear_and_after_the_advice():
    assert run_of([5, 2, 5], error=0.4).fell(3)
    assert not run_of([5, 2, 5], error=0.6).fell(3)
    assert not run_of([5, 2, 5], advised_at=1500).fell(3)


def test_a_run_stops_at_its_cap_or_once_it_has_its_answer():
    assert steps_evaluated(lambda step: 0) == [0, 250, 315, 397, 500, 630, 794, 1000]
    assert steps_evaluated(lambda step: step >= 300) == [0, 250, 315, 347, 382]
    assert steps_evaluated(lambda step: 1, least=500)[-1] >= 500
    assert steps_evaluated(lambda step: step >= 1000, interval=500) == [0, 500, 1000, 1500, 2000]


@pytest.mark.parametrize(
    ("mean", "floor", "count"), [(0, -9, 5), (0, 5, 20), (9.9, -9, 20), (10.1, -9, 80), (15, -9, 20)]
)
def test_episodes_are_played_where_they_could_change_the_answer(mean, floor, count):
    seeds = []

    def play(episodes, first):
        seeds.extend(range(first, first + episodes))
        return [mean + (-1) ** seed for seed in seeds[-episodes:]]

    Referee(Run("rough", "any", 3, 1000), 10, floor=floor).sample(play, 20)
    assert seeds == list(range(1_030_000, 1_030_000 + count))


def test_only_finished_episodes_count_as_earned():
    used = protocol.Experience()
    env = Counted(gymnasium.make("MountainCar-v0", max_episode_steps=5), used)
    for length in (5, 3, 5):
        env.reset(seed=0)
        for _ in range(length):
            env.step(0)
    assert used == protocol.Experience(steps=13, episodes=2, earned=-10)


def test_a_peers_batched_episodes_score_as_one_at_a_time_do():
    task, returns = TASKS["mountain_car"], []
    env = task.make()
    for seed in range(7, 10):
        seen, total, over = env.reset(seed=seed)[0], 0.0, False
        while not over:
            seen, reward, *ends, _ = env.step(2 * int(seen[1] > 0))
            total, over = total + reward, any(ends)
        returns.append(total)
    played = Scorer(task, None).play(lambda rows: 2 * (rows[:, 1] > 0), 3, 7)
    assert np.array_equal(played, returns)
