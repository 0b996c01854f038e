"""The tasks, and which half each is in. Learners are tuned on one half, and judged on the other."""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.wrappers import DelayObservation, StickyAction, TimeLimit

from benchmarks.protocol import Levels
from benchmarks.suite import operations, tabular, variants
from ratle.envs import making

ADVICE, LEVELS = Path(__file__).parent / "advice", Path(__file__).parent / "levels.json"
HALVES = TUNING, REPORTED = "tuning", "reported"


@dataclass(frozen=True)
class Task:
    """A run trains for at most `cap` steps. It is scored on `episodes`, or exactly if there is a `model`.

    `best` is the best known return. Without it, that is the model's optimum, or else the good advice's.
    A `graded` task has good and wrong advice besides the rough.
    A `goal` replaces the usual target by a fixed one: a mean return, or with `successes` a share of episodes.
    """

    name: str
    half: str
    make: Callable[[], gymnasium.Env]
    cap: int
    episodes: int = 10
    best: float | None = None
    model: Callable[[], tabular.Model] | None = None
    advice: str = ""
    graded: bool = False
    goal: float | None = None
    interval: int = 0
    successes: bool = False

    def source(self, quality: str) -> Path:
        stem = self.advice or self.name
        return ADVICE / (f"{stem}.rtl" if quality == "rough" else f"{stem}_{quality}.rtl")

    @property
    def alone(self) -> dict[str, float]:
        """What each advice scores with no training, with `random` and `best`."""
        return _levels()[self.name.removesuffix("_goal")]

    @property
    def levels(self) -> Levels:
        return Levels(*(self.alone[name] for name in Levels._fields))

    @property
    def target(self) -> float:
        return self.levels.target if self.goal is None else self.goal


@functools.cache
def _levels() -> dict[str, dict[str, float]]:
    return json.loads(LEVELS.read_text("utf-8"))


def _env(name: str, wrap: Callable[..., gymnasium.Env] | None = None, *args: Any, **keys: Any) -> Any:
    return lambda: wrap(making.make(name, {}), *args, **keys) if wrap else making.make(name, {})


def _own(build: Callable[[], tabular.Model], half: str, cap: int, **more: Any) -> Task:
    model = functools.cache(build)
    return Task(build.__name__, half, lambda: tabular.Sampled(model()), cap, model=model, **more)


def _listed(name: str) -> Callable[[], tabular.Model]:
    return functools.cache(lambda: tabular.from_table(name))


def _minigrid(name: str, half: str, level: str, best: float, advice: str = "") -> Task:
    return Task(name, half, _env(f"MiniGrid-{level}"), 12_000, 20, best, advice=advice)


def _cart_pole(name: str, half: str, *wrapping: Any, **keys: Any) -> Task:
    return Task(name, half, _env("CartPole-v1", *wrapping, **keys), 16_000, 8, 500, advice="cart_pole")


def _mountain_car(name: str, half: str, *wrapping: Any) -> Task:
    return Task(name, half, _env("MountainCar-v0", *wrapping), 16_000, 20, -99, advice="mountain_car")


#: docs/benchmarks.md says where each `best` is from.
KINDS = {
    "operations": [
        Task("inventory", TUNING, _env("ratle/Inventory-v0"), 16_000, 60, graded=True),
        _own(operations.replacement, TUNING, 16_000),
        _own(operations.disaster, TUNING, 16_000, graded=True),
        Task("dispatch", REPORTED, _env("ratle/Dispatch-v0"), 16_000, 100, graded=True),
        _own(operations.admission, REPORTED, 16_000),
        _own(operations.pricing, REPORTED, 16_000),
        Task(
            "blackjack",
            REPORTED,
            _env("Blackjack-v1"),
            32_000,
            model=functools.cache(operations.blackjack),
            graded=True,
        ),
    ],
    "control": [
        replace(_cart_pole("cart_pole", TUNING), graded=True),
        _mountain_car("mountain_car", TUNING),
        Task("acrobot", TUNING, _env("Acrobot-v1"), 8_000, 12, -69.1),
        Task("lunar_lander", TUNING, _env("LunarLander-v3"), 20_000, 10, 276),
        _cart_pole("noisy_cart_pole", TUNING, variants.noisy, (0.05, 0.2, 0.02, 0.2)),
        _cart_pole("delayed_cart_pole", REPORTED, DelayObservation, 1),
        replace(
            _cart_pole("long_cart_pole", REPORTED, variants.altered, length=1.5, polemass_length=0.15),
            graded=True,
        ),
        _mountain_car("sticky_mountain_car", REPORTED, StickyAction, 0.25),
        _mountain_car("cluttered_mountain_car", REPORTED, variants.cluttered, 8),
    ],
    "sparse": [
        _minigrid("door_key_5", TUNING, "DoorKey-5x5-v0", 0.965, "door_key"),
        _minigrid("multi_room", TUNING, "MultiRoom-N4-S5-v1", 0.769),
        Task("frozen_lake", TUNING, _env("FrozenLake8x8-v1"), 20_000, model=_listed("FrozenLake8x8-v1")),
        _minigrid("door_key_6", REPORTED, "DoorKey-6x6-v0", 0.969, "door_key"),
        _minigrid("key_corridor", REPORTED, "KeyCorridorS3R3-v0", 0.931),
        _minigrid("lava_crossing", REPORTED, "LavaCrossingS9N1-v0", 0.961),
        Task("taxi", REPORTED, _env("Taxi-v4", variants.Unmasked), 20_000, model=_listed("Taxi-v4")),
    ],
    "games": [
        Task("pengo", TUNING, _env("ratle/Pengo-v0"), 50_000, 60, 5.2),
        Task("breakout", TUNING, _env("MinAtar/Breakout-v1", TimeLimit, 300), 8_000, 12, 24.4, graded=True),
        Task("soccer", REPORTED, _env("ratle/Soccer-v0"), 16_000, 200, 0.91),
        Task("freeway", REPORTED, _env("MinAtar/Freeway-v1", TimeLimit, 300), 12_000, 12, graded=True),
    ],
}
SUITE = {task.name: task for tasks in KINDS.values() for task in tasks}


def _goal(name: str, goal: float, cap: int, episodes: int = 20, **more: Any) -> Task:
    task = replace(SUITE[name], name=f"{name}_goal", advice=SUITE[name].advice or name, graded=False)
    return replace(task, goal=goal, cap=cap, episodes=episodes, **more)


#: Longer runs to a fixed score: Gymnasium's thresholds for the classic tasks, and ours for the others.
GOALS = {
    task.name: task
    for task in (
        _goal("cart_pole", 475, 30_000, interval=500),
        _goal("mountain_car", -110, 60_000, interval=1_000),
        _goal("acrobot", -100, 40_000, interval=500),
        _goal("lunar_lander", 200, 150_000, interval=2_500),
        _goal("door_key_5", 0.9, 6_000),
        _goal("door_key_6", 0.9, 30_000),
        _goal("multi_room", 0.9, 50_000, successes=True),
        _goal("key_corridor", 0.9, 50_000, successes=True),
        _goal("pengo", 5.0, 200_000, 300),
    )
}
TASKS = SUITE | GOALS
