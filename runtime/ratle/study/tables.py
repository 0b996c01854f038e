"""A study's results as tables of text, for the terminal and for Markdown."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ratle.study.file import Moment
from ratle.study.results import Finding, Results
from ratle.training.evaluation import Estimate

#: The most statistics, and the most points of training, that stand side by side.
COLUMNS = 4


class Table(NamedTuple):
    """The first `labels` columns hold names, and the others numbers."""

    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1

    def markdown(self) -> str:
        rule = ["---"] * self.labels + ["---:"] * (len(self.header) - self.labels)
        lines = [map(escape, self.header), rule, *(map(escape, row) for row in self.rows)]
        return f"## {escape(self.title)}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def escape(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~#]", r"\\\g<0>", " ".join(text.split()))


def tables(results: Results) -> Iterator[Table]:
    yield _returns(results)
    for first in range(1, len(results.statistics), COLUMNS):
        yield _statistics(results, results.statistics[first : first + COLUMNS])
    if any(plan.budget and len(plan.points) > 1 for plan in results.plans.values()):
        yield _training(results)
        yield _points(results)
    if results.study.comparison:
        yield _comparisons(results)


def legend(results: Results) -> str:
    study = results.study
    return (
        f"{_test_episodes(results)} "
        f"± is the {study.confidence * 100:g}% confidence interval over seeds and episodes, and * marks "
        f"p < {1 - study.confidence:.3g} in a t-test, after Holm's correction for the table's other tests."
    )


def _test_episodes(results: Results) -> str:
    runs = [run for condition in results.scores.values() for run in condition.values()]
    fewest, most = (pick(run[-1].eval_episodes for run in runs) for pick in (min, max))
    count = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    if results.study.eval_episodes:
        return f"Each run is scored on the same {count} episodes."
    text = f"A run's last score is of the first {count} test episodes, and earlier ones may be of fewer."
    if cut := max(score.cut_at or 0 for run in runs for score in run):
        text += f" Only an episode's first {cut:,} steps count; give `eval_episodes` to play them whole."
    return text


def show(estimate: Estimate, sign: str = "") -> str:
    """With two figures of the margin, or four of the mean if there is no margin."""
    mean, margin, _ = estimate
    if math.isnan(mean):
        return ""
    scale = max(margin, abs(mean) * 1e-4) if margin > 0 else abs(mean) / 100 or 1
    form = f",.{max(0, 1 - math.floor(math.log10(scale)))}f"
    return f"{mean:{sign}z{form}}" + ("" if math.isnan(margin) else f" ± {margin:{form}}")


def show_p(finding: Finding) -> str:
    return "" if math.isnan(finding.p) else "<0.001" if finding.p < 0.001 else f"{finding.p:.3f}"


def _star(finding: Finding | None) -> str:
    return " *" if finding and finding.significant else "  "


def _verdict(finding: Finding | None) -> list[str]:
    return [show(finding.difference, "+"), show_p(finding) + _star(finding)] if finding else ["baseline", ""]


def _by_condition(findings: Iterable[Finding], statistic: str = "return") -> dict[str, Finding]:
    return {x.comparison.condition: x for x in findings if x.comparison.statistic == statistic}


def _returns(results: Results) -> Table:
    found, plans = _by_condition(results.findings["return"]), results.plans.values()
    several = len({plan.baseline for plan in plans}) > 1
    rows = [
        [
            plan.name,
            *[plan.baseline if plan.name in found else ""] * several,
            f"{len(plan.seeds):,}",
            show(results.estimate(plan.name)),
            *_verdict(found.get(plan.name)),
        ]
        for plan in plans
    ]
    header = ["Condition", *["Baseline"] * several, "Runs", "Return", "Difference", "p"]
    return Table("Return after training", header, rows, 1 + several)


def _statistics(results: Results, names: list[str]) -> Table:
    found = {name: _by_condition(results.findings["statistics"], name) for name in names}
    rows = [
        [condition, *(show(results.estimate(condition, x)) + _star(found[x].get(condition)) for x in names)]
        for condition in results.plans
    ]
    return Table("Other statistics after training", ["Condition", *names], rows)


def _training(results: Results) -> Table:
    found = _by_condition(results.findings["training"])
    rows = [
        [
            name,
            show(results.estimate(name, at="mean")),
            *_verdict(found.get(name)),
            show(results.estimate(name, at="best")),
            f"{results.best(name):,}",
        ]
        for name in results.plans
    ]
    return Table("Return over all of training", ["Condition", "Mean", "Difference", "p", "Best", "at"], rows)


def _points(results: Results) -> Table:
    plans = results.plans.values()
    asked = {at for condition in results.study.conditions() for at in condition.eval_at}
    points = sorted({at for plan in plans for at in plan.points if at in asked or not asked})
    if not asked and len(points) > COLUMNS:
        points = [points[index * (len(points) - 1) // COLUMNS] for index in range(COLUMNS)]
    rows = [
        [plan.name, *(show(results.estimate(plan.name, at=at)) if at in plan.points else "" for at in points)]
        for plan in plans
    ]
    units = " or ".join(sorted({plan.setup.unit for plan in plans}))
    return Table(f"Return by {units} of training", ["Condition", *(f"{at:,}" for at in points)], rows)


def _comparisons(results: Results) -> Table:
    def named(name: str, at: Moment) -> str:
        return name if at == "final" else f"{name} ({at})" if isinstance(at, str) else f"{name} (at {at:,})"

    rows = []
    for finding in results.findings["comparisons"]:
        x = finding.comparison
        rows.append([named(x.condition, x.at), named(x.against, x.other_at), x.statistic, *_verdict(finding)])
    return Table("Comparisons", ["Condition", "Against", "Statistic", "Difference", "p"], rows, 3)
