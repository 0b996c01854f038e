"""The tables of docs/thesis.md. Each function yields a heading row, then the rest."""

import json
from collections.abc import Iterator, Mapping, Sequence

from benchmarks.thesis import claims
from benchmarks.thesis.claims import ADVICE, ARRIVALS, BAD_ADVICE, CLAIMS, PUBLISHED, STATISTICS
from benchmarks.thesis.run import CHAPTER, OUT
from ratle.study.results import Results
from ratle.training.evaluation import Estimate

Studies = Mapping[str, Results]
Rows = Iterator[Sequence[str]]


def _number(estimate: Estimate, sign: str = "") -> str:
    digits = 1 if estimate.margin >= 1 else 2
    return f"{estimate.mean:{sign}.{digits}f} ± {estimate.margin:.{digits}f}".replace("-", "−")  # noqa: RUF001


def _published(value: float) -> str:
    return f"{value:.{1 if value > 10 else 2}f}"


def verdicts(studies: Studies) -> Rows:
    """The evidence is each comparison that fails, or if none or many do, the range of all."""
    yield "Claim", "Verdict", "Differences"
    for claim in CLAIMS:
        findings = claim.findings(studies[claim.study])
        shown = [name for name, finding in findings.items() if not claim.passes(finding)]
        lead = "Not: " if 0 < len(shown) < min(4, len(findings)) else ""
        if not lead:
            ranked = sorted(findings, key=lambda name: findings[name].difference.mean)
            lead, shown = ("", ranked) if len(ranked) <= 2 else ("Least and most: ", [ranked[0], ranked[-1]])
        evidence = "; ".join(f"{name} {_number(findings[name].difference, '+')}" for name in shown)
        yield claim.words, claim.verdict(studies[claim.study]), lead + evidence


def calibration(studies: Studies) -> Rows:
    yield "No advice", "Ours", "Thesis", "Gap", "Within 15%"
    for (statistic, words), theirs in zip(STATISTICS.items(), PUBLISHED["None"], strict=True):
        ours = studies["table24"].estimate("None", statistic)
        gap = ours.mean / theirs - 1
        yield (
            words.capitalize(),
            _number(ours),
            _published(theirs),
            f"{gap:+z.0%}",
            "yes" if abs(gap) <= 0.15 else "no",
        )


def table24(studies: Studies) -> Rows:
    yield "Advice", *(words.capitalize() for words in STATISTICS.values())
    for name in ADVICE:
        pairs = zip(STATISTICS, PUBLISHED[name], strict=True)
        yield (
            name,
            *(f"{_number(studies['table24'].estimate(name, key))} ({_published(x)})" for key, x in pairs),
        )


def figure41(studies: Studies) -> Rows:
    yield "Reward at 4,000", *(f"Given at {at:,}" for at in ARRIVALS)
    for name in ADVICE:
        yield name, *(_number(studies["figure41"].estimate(f"{name} at {at}")) for at in ARRIVALS)


def table26(studies: Studies) -> Rows:
    yield "Advice", "Strawman", "Refined minus strawman"
    for finding, name in zip(studies["table26"].findings["return"][-len(ADVICE) :], ADVICE, strict=True):
        strawman, theirs = studies["table26"].estimate(f"{name} strawman"), claims.PUBLISHED_STRAWMEN[name]
        gain = finding.difference._replace(mean=-finding.difference.mean)
        yield (
            name,
            f"{_number(strawman)} ({theirs:.2f})",
            f"{_number(gain, '+')} ({PUBLISHED[name][0] - theirs:+.2f})",
        )


def table27(studies: Studies) -> Rows:
    results = studies["table27"]
    yield "First advice", "Alone, at 3,000", "Alone, at 4,000", *(f"Then {name}" for name in ADVICE)
    for first in ADVICE:
        pairs = (
            "" if second == first else _number(results.estimate(f"{first}, {second}")) for second in ADVICE
        )
        yield first, _number(results.estimate(first, at=3000)), _number(results.estimate(first)), *pairs


def figure42(studies: Studies) -> Rows:
    points = (1000, 2000, 4000)
    yield "Advice", *(f"At {at:,}" for at in points)
    for name in ("None", "SimpleMoves", *BAD_ADVICE):
        yield name, *(_number(studies["figure42"].estimate(name, at=at)) for at in points)


def table28(studies: Studies) -> Rows:
    results = studies["table28"]
    yield "Method", "At 1,000 episodes", "Best after the start", "At episode", "Thesis"
    for name, theirs in claims.PUBLISHED_REPLAY.items():
        at, best = max(((at, x) for at, x in results.curve(name) if at), key=lambda point: point[1].mean)
        yield name, _number(results.estimate(name)), _number(best), f"{at:,}", _published(theirs)


def soccer(studies: Studies) -> Rows:
    teams = ("Strong", "Default")
    yield "Goal difference a game", *(f"{team} team" for team in teams)
    for way in ("none", "advice alone", "strawman", "refined"):
        words = "No advice" if way == "none" else way.capitalize()
        yield words, *(_number(studies["soccer"].estimate(f"{team}: {way}")) for team in teams)


def colder(studies: Studies) -> Rows:
    results = studies["colder"]
    yield "Advice, at temperature 0.1", "Refined", "Strawman"
    for name in ("None", *ADVICE, *BAD_ADVICE):
        strawman = _number(results.estimate(f"{name} strawman")) if name in ADVICE else ""
        yield name, _number(results.estimate(name)), strawman


def times(studies: Studies) -> Rows:
    yield "Study", "Networks", "CPU seconds", "Wall seconds"
    rows: dict[str, tuple[float, ...]] = {}
    for name in CHAPTER:
        seconds = json.loads((OUT / name / "seconds.json").read_text())
        rows[f"`{name}`"] = sum(map(len, studies[name].scores.values())), seconds["cpu"], seconds["wall"]
    rows["The chapter"] = tuple(map(sum, zip(*rows.values(), strict=True)))
    for name, row in rows.items():
        yield name, *(f"{value:,.0f}" for value in row)


def speed(studies: Studies) -> Rows:
    rates = json.loads((OUT / "speed.json").read_text())
    yield "Training on Pengo, one core", "Steps a second", "Times numpy's"
    for name, rate in rates.items():
        yield name, f"{round(rate, -3):,}", f"{rate / rates['Plain numpy loop']:.1f}"


TABLES = (
    verdicts,
    calibration,
    table24,
    figure41,
    table26,
    table27,
    figure42,
    table28,
    soccer,
    colder,
    times,
    speed,
)
