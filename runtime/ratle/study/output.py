"""The files in a study's folder, and the object that `--json` prints."""

import csv
import io
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ratle.study import StudyError
from ratle.study.results import Results
from ratle.study.tables import escape, legend, tables
from ratle.training.evaluation import Estimate
from ratle_ir.files import write_atomically

Row = dict[str, Any]


def write_files(results: Results, out: Path) -> None:
    files = {
        "runs.csv": _csv(_runs(results)),
        "curves.csv": _csv(row for name in results.plans for row in _curves(results, name)),
        "comparisons.csv": _csv(_comparisons(results)),
        "curves.png": _picture(results),
        "report.md": _report(results).encode(),
    }
    for name, content in files.items():
        try:
            with write_atomically(out / name) as file:
                file.write(content)
        except OSError as error:
            raise StudyError(f"can't write {out / name}: {error.strerror}") from None


def summary(results: Results) -> Row:
    conditions = [
        {
            "name": name,
            "baseline": plan.baseline,
            "runs": len(plan.seeds),
            "unit": plan.setup.unit,
            "final": {x: _interval(results.estimate(name, x)) for x in results.statistics},
            "mean": _interval(results.estimate(name, at="mean")),
            "best": {"at": results.best(name), **_interval(results.estimate(name, at="best"))},
            "curve": [{"at": at, **_interval(estimate)} for at, estimate in results.curve(name)],
        }
        for name, plan in results.plans.items()
    ]
    return {
        "title": results.study.title,
        "conditions": conditions,
        "comparisons": list(_comparisons(results)),
    }


def _known(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _interval(estimate: Estimate) -> Row:
    return {"mean": _known(estimate.mean), "low": _known(estimate.low), "high": _known(estimate.high)}


def _runs(results: Results) -> Iterator[Row]:
    for name, runs in results.scores.items():
        for seed, run in runs.items():
            for score in run:
                row = {"condition": name, "seed": seed, "at": score.at, "advised": score.advised}
                row |= {"trained_steps": score.steps, "trained_episodes": score.episodes}
                sizes = {"eval_episodes": score.eval_episodes, "cut_at": score.cut_at}
                means = {
                    f"info_{x}" if x in row | sizes else x: score.means.get(x) for x in results.statistics
                }
                yield row | means | sizes


def _curves(results: Results, name: str) -> Iterator[Row]:
    first = next(iter(results.scores[name].values()))
    for statistic in results.statistics:
        for score, (at, estimate) in zip(first, results.curve(name, statistic), strict=True):
            row = {"condition": name, "statistic": statistic, "at": at, "advised": score.advised}
            yield row | _interval(estimate)


def _comparisons(results: Results) -> Iterator[Row]:
    for family, findings in results.findings.items():
        for x in findings:
            low, high = _known(x.difference.low), _known(x.difference.high)
            yield (
                {"family": family, **x.comparison.model_dump(), "against_at": x.comparison.other_at}
                | {"difference": _known(x.difference.mean), "low": low, "high": high, "test": x.test}
                | {"p": _known(x.difference.p), "p_holm": _known(x.p), "significant": x.significant}
            )


def _csv(rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for number, row in enumerate(rows):
        if not number:
            writer.writerow(map(_inert, row))
        writer.writerow(map(_inert, row.values()))
    return text.getvalue().encode()


def _inert(value: Any) -> Any:
    """Keep a spreadsheet from taking a name for a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def _report(results: Results) -> str:
    head = f"# {escape(results.study.title or 'Study')}\n\n{escape(legend(results))}\n"
    return "\n".join([head, "![Learning curves](curves.png)\n", *(x.markdown() for x in tables(results))])


def _picture(results: Results) -> bytes:
    from matplotlib.figure import Figure

    panels: dict[tuple[str, str], list[str]] = {}
    for name, plan in results.plans.items():
        panels.setdefault((plan.setup.env, plan.setup.unit), []).append(name)
    heights = [max(4.2, 1 + 0.22 * len(names)) for names in panels.values()]
    figure = Figure((9, min(sum(heights), 200)), layout="constrained")
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
    for (axes,), ((env, _), names) in zip(grid, panels.items(), strict=True):
        plot(results, axes, names)
        title = results.study.title if len(panels) == 1 else ""
        axes.set_title(title or env.rpartition("/")[2], loc="left", parse_math=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=130)
    return picture.getvalue()


def plot(results: Results, axes: Any, conditions: Iterable[str], statistic: str = "return") -> None:
    """Draw these conditions' learning curves and intervals on Matplotlib axes. A dot marks advice."""
    names, lines = list(conditions), []
    for number, name in enumerate(names):
        points, estimates = zip(*results.curve(name, statistic), strict=True)
        colour, dashes = f"C{number % 10}", ("-", "--", ":", "-.")[number // 10 % 4]
        lines += axes.plot(
            points, [x.mean for x in estimates], dashes, color=colour, linewidth=1.8, zorder=3 - number / 1000
        )
        low, high = [x.low for x in estimates], [x.high for x in estimates]
        axes.fill_between(points, low, high, color=colour, alpha=0.15, linewidth=0)
        plan = results.plans[name]
        for at in {event.at for event in plan.events if event.advice or len(points) == 1}:
            axes.plot(
                at, estimates[plan.index(at)].mean, "o", color=colour, markersize=5, zorder=4 - number / 1000
            )
    legend = axes.legend(lines, names, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes.set_xlabel(f"Training {results.plans[names[0]].setup.unit}")
    axes.set_ylabel(f"Mean {statistic} on the test episodes", parse_math=False)
    axes.xaxis.set_major_formatter("{x:,.10g}")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
