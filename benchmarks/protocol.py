"""How every method is evaluated, ours and the peers' alike, and what is kept of a run."""

import json
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np

RESULTS = Path(__file__).parent / "results"
#: The steps before the first evaluation of a trained policy, and the ratio between later ones.
FIRST, RATIO = 250, 2 ** (1 / 3)
#: Evaluations in a row that must reach the target, and the ratio between their steps.
IN_A_ROW, CONFIRMING = 3, 1.1
#: Standard errors by which a score must miss a level to be clearly below it.
CLEARLY = 2.0
#: The most episodes that an evaluation plays, as a multiple of the usual number.
MOST_ROUNDS = 4


class Levels(NamedTuple):
    """A task's mean returns: at random, with the rough advice alone, and the best known."""

    random: float
    rough: float
    best: float

    @property
    def target(self) -> float:
        return self.rough + 0.75 * (self.best - self.rough)

    def floor(self, advice: float) -> float:
        """The least that a policy should score, given advice that scores this much alone."""
        return advice - 0.1 * (self.best - self.random)


class Score(NamedTuple):
    mean: float
    error: float = 0.0

    def is_below(self, level: float) -> bool:
        return self.mean + CLEARLY * self.error < level


class Point(NamedTuple):
    """An evaluation, with training so far: its CPU seconds, and the returns of its finished episodes."""

    step: int
    episodes: int
    seconds: float
    earned: float
    score: float
    error: float


@dataclass
class Run:
    """`method` is a condition of ours or a peer. `cost` is all its CPU seconds, evaluation included."""

    method: str
    task: str
    seed: int
    cap: int
    settings: dict[str, Any] = field(default_factory=dict)
    seconds_cap: float | None = None
    advised_at: int = 0
    cost: float = 0.0
    curve: list[Point] = field(default_factory=list)

    def learned(self, target: float) -> Point | None:
        """The first of three evaluations in a row at or above the target."""
        streak = 0
        for at, point in enumerate(self.curve):
            streak = streak + 1 if point.score >= target else 0
            if streak == IN_A_ROW:
                return self.curve[at + 1 - IN_A_ROW]
        return None

    def fell(self, floor: float) -> bool:
        """Whether any evaluation since the advice came was clearly below the floor."""
        return any(Score(x.score, x.error).is_below(floor) for x in self.curve if x.step >= self.advised_at)


def load(label: str) -> list[Run]:
    path = RESULTS / f"{label}.jsonl"
    rows = map(json.loads, path.read_text("utf-8").splitlines()) if path.exists() else ()
    return [Run(**row | {"curve": [Point(*point) for point in row["curve"]]}) for row in rows]


def save(label: str, run: Run) -> None:
    RESULTS.mkdir(exist_ok=True)
    with (RESULTS / f"{label}.jsonl").open("a", encoding="utf-8") as file:
        print(json.dumps(asdict(run), separators=(",", ":")), file=file)


@dataclass
class Experience:
    """What training has used and earned, in however many environments."""

    steps: int = 0
    episodes: int = 0
    earned: float = 0.0


class Counted(gymnasium.Wrapper):
    """Counts a method's steps where it can't leave any out."""

    def __init__(self, env: gymnasium.Env, experience: Experience) -> None:
        super().__init__(env)
        self._experience, self._earned = experience, 0.0

    def reset(self, **arguments: Any) -> Any:
        self._earned = 0.0
        return self.env.reset(**arguments)

    def step(self, action: Any) -> Any:
        _, reward, terminated, truncated, _ = result = self.env.step(action)
        self._experience.steps += 1
        self._earned += float(reward)
        if terminated or truncated:
            self._experience.episodes += 1
            self._experience.earned += self._earned
        return result


class Referee:
    """Schedules a run's evaluations, keeps the clock of its training, and says when it has its answer.

    With an `interval`, evaluations are evenly spaced. A run lasts for `least` steps whatever it scores.
    """

    def __init__(
        self, run: Run, target: float, *, floor: float = -math.inf, interval: int = 0, least: int = 0
    ) -> None:
        self.run, self.target, self.floor, self.interval, self.least = run, target, floor, interval, least
        self.experience = Experience()
        self.due, self.finished = 0, False
        self._began = self._resumed = time.process_time()
        self._seconds = 0.0

    def evaluate(self, score: Callable[[], Score]) -> None:
        """The clock starts when the first evaluation ends, and stands still during the others."""
        run, used = self.run, self.experience
        if run.curve:
            self._seconds += time.process_time() - self._resumed
        numbers = (float(f"{x:.5g}") for x in (self._seconds, used.earned, *score()))
        run.curve.append(Point(used.steps, used.episodes, *numbers))
        learned, holding = run.learned(self.target), run.curve[-1].score >= self.target
        self.finished = used.steps >= self.least if learned else self.is_spent() and not holding
        self.due = self._next(used.steps, confirming=holding and not learned)
        self._resumed = time.process_time()
        run.cost = round(self._resumed - self._began, 2)

    def is_spent(self) -> bool:
        return self.experience.steps >= self.run.cap or self._seconds >= (self.run.seconds_cap or math.inf)

    def is_due(self) -> bool:
        seconds = self._seconds + time.process_time() - self._resumed
        return self.experience.steps >= self.due or self._seconds < (self.run.seconds_cap or 0) <= seconds

    def _next(self, step: int, *, confirming: bool) -> int:
        if self.interval:
            due = (step // self.interval + 1) * self.interval
        elif confirming and step:
            due = math.ceil(step * CONFIRMING)
        else:
            due = next(x for n in range(200) if (x := round(FIRST * RATIO**n)) > step)
        return min(due, self.run.cap) if step < self.run.cap else due

    def sample(self, play: Callable[[int, int], Sequence[float]], episodes: int) -> Score:
        """Score a policy, given `play(count, first_seed)`, on episodes that depend on the run's seed alone.

        A quarter of them is enough before the cap, if they miss the target and the floor is not in doubt.
        A score that reaches the target, but not clearly, gets more, unless evaluations are evenly spaced.
        """
        first, few = 1_000_000 + self.run.seed * 10_000, max(3, episodes // 4)
        returns = list(play(few, first))
        early = estimate(returns)
        safe = early.mean >= self.floor or self.run.fell(self.floor)
        if early.is_below(self.target) and safe and not self.is_spent():
            return early
        returns.extend(play(episodes - few, first + few))
        for _ in range(0 if self.interval else MOST_ROUNDS - 1):
            mean, error = estimate(returns)
            if not mean - CLEARLY * error < self.target <= mean:
                break
            returns.extend(play(episodes, first + len(returns)))
        return estimate(returns)


def estimate(returns: Sequence[float]) -> Score:
    return Score(float(np.mean(returns)), float(np.std(returns, ddof=1)) / math.sqrt(len(returns)))
