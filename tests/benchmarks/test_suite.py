import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks import protocol
from benchmarks.suite import measures, runs, tables
from benchmarks.suite.__main__ import main
from benchmarks.suite.tasks import SUITE

MODELLED = [name for name, task in SUITE.items() if task.model]


@pytest.mark.parametrize("name", SUITE)
def test_a_tasks_advice_fits_it_and_leaves_room_to_learn(name):
    task = SUITE[name]
    for quality in ("rough", *("good", "wrong") * task.graded):
        assert runs.alone(task, runs.advice(task, quality)).advice.rules
    assert task.levels.rough < task.target < task.levels.best
    assert not task.graded or task.alone["wrong"] < task.alone["rough"] < task.alone["good"]


@pytest.mark.parametrize("name", MODELLED)
def test_a_model_agrees_with_its_environment_and_the_kept_levels(name):
    task = SUITE[name]
    agent = runs.alone(task, runs.advice(task, "rough"))
    exact = runs.exact(task, agent)
    played = protocol.estimate(agent.evaluate({"blackjack": 3000}.get(name, 60)))
    assert abs(exact - played.mean) < 3 * played.error
    assert exact == pytest.approx(task.alone["rough"], rel=0.03)
    assert task.model().optimum() == pytest.approx(task.alone["best"], rel=1e-4)


def test_blackjacks_and_taxis_optima_are_the_known_ones():
    assert SUITE["blackjack"].model().optimum() == pytest.approx(-0.0431, abs=1e-4)
    assert SUITE["taxi"].model().optimum() == pytest.approx(7.93)


def group(*steps, learned=True):
    return [measures.Measures(learned, step, 0, 1.0, 1.0, 0.0, False, 0.0) for step in steps]


def test_a_ratio_is_the_geometric_mean_of_medians():
    pairs = [("taxi", group(1, 2000, 9000), group(1000)), ("pengo", group(8000), group(1000))]
    middle, low, high = measures.ratio(pairs, "steps")
    assert middle == pytest.approx(4)
    assert (low, high) == pytest.approx((0.25, 9))  # each extreme seed is the median in 7 resamples of 27


def test_capped_runs_are_shown_as_lower_bounds():
    assert tables.cell(group(1000, 3000) + group(9000, learned=False), "steps") == "3,000 (2/3)"
    assert tables.cell(group(1000) + group(9000, 9000, learned=False), "steps") == ">9,000 (1/3)"


def test_a_curve_can_be_held_to_a_lower_cap():
    best = SUITE["cart_pole"].levels.best
    curve = [protocol.Point(100 * n, n, n, 10 * n, best * (n >= 2), 0) for n in range(5)]
    run = protocol.Run("none", "cart_pole", 0, 1000, curve=curve)
    assert measures.measure(run)[:5] == (True, 200, 2, 2, 4 * 490)
    assert measures.measure(run, 150)[:5] == (False, 100, 1, 1, 490)


def test_runs_are_kept_by_label_and_compared(tmp_path, monkeypatch):
    monkeypatch.setattr(protocol, "RESULTS", tmp_path)

    def suite(*words):
        return CliRunner().invoke(main, words, catch_exceptions=False)

    short = ("--tasks", "disaster", "--steps", "300")
    for _ in range(2):
        suite("run", "a", *short, "--conditions", "late,rough")
    none, late, rough = protocol.load("a")
    assert late.advised_at == measures.measure(none).steps // 2
    assert late.curve[0].score == none.curve[0].score != rough.curve[0].score
    assert np.isclose(rough.curve[0].score, SUITE["disaster"].alone["rough"])
    suite("run", "b", *short, "--set", "hidden=16")
    assert "| disaster | rough" in suite("compare", "a", "b").output
    assert "was run with the settings" in suite("run", "b", *short).output
    assert "not in the tuning half" in suite("run", "b", "--tasks", "taxi").output
