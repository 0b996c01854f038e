"""Put the finished studies' tables and pictures into docs/thesis.md, leaving its prose as it is."""

import re

from matplotlib.figure import Figure

from benchmarks.thesis.claims import ADVICE, ARRIVALS
from benchmarks.thesis.run import OUT, ROOT, STUDIES, study_file
from benchmarks.thesis.tables import TABLES, Rows
from ratle.commands.study import run_study
from ratle.study.output import plot
from ratle.study.results import Results

PAGE = ROOT / "docs" / "thesis.md"


def fill(page: str, name: str, rows: Rows) -> str:
    """Replace the table under the page's `<!-- name -->`."""
    lines = [f"| {' | '.join(row)} |\n" for row in rows]
    lines.insert(1, "|---" * (lines[0].count("|") - 1) + "|\n")
    page, count = re.subn(rf"(<!-- {name} -->\n)(\|.*\n)*", lambda match: match[1] + "".join(lines), page)
    if count != 1:
        raise LookupError(f"the page should have one <!-- {name} -->, and has {count}")
    return page


def figure41(results: Results) -> Figure:
    figure = Figure((9, 6.4), layout="constrained")
    for axes, name in zip(figure.subplots(2, 2, sharex=True, sharey=True).flat, ADVICE, strict=True):
        plot(results, axes, ["None", *(f"{name} at {at}" for at in ARRIVALS)])
        handles = axes.get_legend().legend_handles
        axes.get_legend().remove()
        axes.set(title=name, ylabel="Mean reward in tests", xticks=range(0, 4001, 1000))
        axes.label_outer()
    labels = ["No advice", *(f"Advice after {at:,} episodes" for at in ARRIVALS)]
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)
    return figure


def figure42(results: Results) -> Figure:
    figure = Figure((9, 4), layout="constrained")
    axes = figure.subplots()
    plot(results, axes, results.plans)
    axes.set_ylabel("Mean reward in tests")
    return figure


def main() -> None:
    studies = {name: run_study(study_file(name), OUT / name) for name in STUDIES}
    page = PAGE.read_text("utf-8")
    for table in TABLES:
        page = fill(page, table.__name__, table(studies))
    PAGE.write_text(page, "utf-8")
    for draw in (figure41, figure42):
        draw(studies[draw.__name__]).savefig(PAGE.parent / "images" / f"{draw.__name__}.png", dpi=100)


if __name__ == "__main__":
    main()
