"""What the thesis reports and claims, and the test that each claim must pass here."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ratle.study.file import Comparison, Moment
from ratle.study.results import Finding, Results

ADVICE = ("SimpleMoves", "NonLocalMoves", "ElimEnemies", "Surrounded")
BAD_ADVICE = ("NotSimpleMoves", "OppositeSimpleMoves")
ARRIVALS = (0, 1000, 2000)
STATISTICS = {"return": "reward", "enemies": "enemies", "food": "food", "length": "survival time"}
#: The thesis's Tables 24 and 25, in the order of STATISTICS.
PUBLISHED = {
    "None": (1.32, 0.15, 3.09, 32.7),
    "SimpleMoves": (1.91, 0.31, 3.74, 40.8),
    "NonLocalMoves": (2.01, 0.26, 3.95, 39.1),
    "ElimEnemies": (1.87, 0.44, 3.50, 38.3),
    "Surrounded": (1.72, 0.30, 3.48, 46.2),
}
PUBLISHED_STRAWMEN = dict(zip(ADVICE, (1.63, 1.46, 1.28, 1.21), strict=True))
PUBLISHED_REPLAY = {"No replay": 1.74, "Action replay": 1.48, "Sequence replay": 1.45}
#: What each piece of advice is meant to improve (section 7.1.3).
AIMS = {
    "SimpleMoves": ("food", "length"),
    "NonLocalMoves": ("food", "length"),
    "ElimEnemies": ("enemies",),
    "Surrounded": ("length",),
}


def better(finding: Finding) -> bool:
    return finding.significant and finding.difference.mean > 0


def no_better(finding: Finding) -> bool:
    return not better(finding)


def no_worse(finding: Finding) -> bool:
    return not finding.significant or finding.difference.mean > 0


def alike(finding: Finding) -> bool:
    return not finding.significant


@dataclass(frozen=True)
class Claim:
    """It holds if each of its comparisons, named by its key and tested as one family, `passes`."""

    words: str
    study: str
    passes: Callable[[Finding], bool]
    comparisons: Mapping[str, Comparison]

    def findings(self, results: Results) -> dict[str, Finding]:
        return dict(zip(self.comparisons, results.compare(self.comparisons.values()), strict=True))

    def verdict(self, results: Results) -> str:
        passed, count = sum(map(self.passes, self.findings(results).values())), len(self.comparisons)
        return "Holds" if passed == count else f"Holds in {passed} of {count}" if passed else "Does not hold"


def _each(names: Iterable[str], against: str, **more: Any) -> dict[str, Comparison]:
    """Each of these conditions against another, in whose name `{}` stands for its own."""
    return {name: Comparison(condition=name, against=against.format(name), **more) for name in names}


def _second_advice(**more: Any) -> dict[str, Comparison]:
    pairs = itertools.permutations(ADVICE, 2)
    return {f"{a} then {b}": Comparison(condition=f"{a}, {b}", against=a, **more) for a, b in pairs}


def _soccer(team: str, *others: str) -> dict[str, Comparison]:
    return {
        f"over {other}": Comparison(condition=f"{team}: refined", against=f"{team}: {other}")
        for other in others
    }


_AIMED = {
    f"{name}, {STATISTICS[aim]}": Comparison(condition=name, against="None", statistic=aim)
    for name, aims in AIMS.items()
    for aim in aims
}
_TIMED = {
    f"{name}, {early} against {late}": Comparison(condition=f"{name} at {early}", against=f"{name} at {late}")
    for name in ADVICE
    for early, late in itertools.combinations(ARRIVALS, 2)
}
_MOMENTS: dict[Moment, str] = {"final": "at the end", "mean": "over training"}
_REPLAYS = {
    f"{name}, {words}": Comparison(condition=name, against="No replay", at=at)
    for name in ("Action replay", "Sequence replay")
    for at, words in _MOMENTS.items()
}
_FOLLOWERS = ("strawman", "advice alone")

CLAIMS = (
    Claim("Each piece of advice beats the baseline", "table24", better, _each(ADVICE, "None")),
    Claim("It gives a head start (reward at 2,000)", "table24", better, _each(ADVICE, "None", at=2000)),
    Claim("It improves the statistic that it aims at", "table24", better, _AIMED),
    Claim("When it arrives doesn't matter", "figure41", alike, _TIMED),
    Claim("Refining beats the strawman", "table26", better, _each(ADVICE, "{} strawman")),
    Claim(
        "Second advice adds to the first, as the thesis tests it",
        "table27",
        better,
        _second_advice(against_at=3000),
    ),
    Claim("Second advice adds to the first, after equal training", "table27", better, _second_advice()),
    Claim("Bad advice is overcome", "figure42", no_worse, _each(BAD_ADVICE, "None")),
    Claim("Replay doesn't help", "table28", no_better, _REPLAYS),
    Claim("Extra hidden units don't help", "extra_units", no_better, _each(["Extra units"], "None")),
    Claim("Soccer, strong team: advice beats none", "soccer", better, _soccer("Strong", "none")),
    Claim("Soccer, strong team: refining beats following", "soccer", better, _soccer("Strong", *_FOLLOWERS)),
    Claim("Soccer, default team: advice beats none", "soccer", better, _soccer("Default", "none")),
    Claim(
        "Soccer, default team: refining beats following", "soccer", better, _soccer("Default", *_FOLLOWERS)
    ),
)
