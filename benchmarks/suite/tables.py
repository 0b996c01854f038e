"""Results as Markdown tables, which line up in a terminal too."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from benchmarks.protocol import Run
from benchmarks.suite.measures import Measures, Results, is_bound, measure, median, ratio
from benchmarks.suite.runs import CONDITIONS
from benchmarks.suite.tasks import Task

RATIOS = ("steps", "seconds", "regret")
MEASURES = (*RATIOS, "progress", "fell", "cost")
_FORMATS = {"steps": ",.0f", "seconds": ".2f", "regret": ",.0f", "progress": ".2f", "cost": ".1f"}


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def cell(group: Sequence[Measures] | None, name: str) -> str:
    """A median. `>` marks a lower bound, and `(2/3)` says how many seeds learned, if only some did."""
    if not group:
        return ""
    if name == "fell":
        return f"{sum(one.fell for one in group)}/{len(group)}"
    text, learned = format(median(group, name), _FORMATS[name]), sum(one.learned for one in group)
    if name in ("steps", "seconds"):
        return ">" * is_bound(group) + text + f" ({learned}/{len(group)})" * (0 < learned < len(group))
    return text


def line(run: Run) -> str:
    """One run, as it ends."""
    one = measure(run)
    cells = "  ".join(f"{name} {cell([one], name)}" for name in MEASURES if name != "fell")
    return f"{run.task:<22} {run.method:<9} seed {run.seed}  {cells}{'  FELL' * one.fell}"


def _ratios(pairs: Iterable[tuple[str, list[Measures] | None, list[Measures] | None]]) -> list[str]:
    """The tasks that have both sides, and each measure's ratio over them."""
    both = [(task, over, under) for task, over, under in pairs if over and under]
    return [
        str(len(both)),
        *("{:.2f} [{:.2f}, {:.2f}]".format(*ratio(both, x)) if both else "" for x in RATIOS),
    ]


def _everywhere(results: Results, tasks: Sequence[Task], method: str) -> list[Measures]:
    return [one for task in tasks for one in results.get((task.name, method), ())]


def _methods(results: Results, tasks: Sequence[Task]) -> list[str]:
    methods = dict.fromkeys([*CONDITIONS, *(method for _, method in results)])
    return [method for method in methods if _everywhere(results, tasks, method)]


def levels(tasks: Sequence[Task]) -> str:
    names = ("random", "wrong", "rough", "good", "best")
    rows = [
        [task.name, *(f"{task.alone[x]:.3g}" if x in task.alone else "" for x in names), f"{task.cap:,}"]
        for task in tasks
    ]
    return table(["Return with no training", *names, "cap"], rows)


def by_task(results: Results, tasks: Sequence[Task], name: str) -> str:
    methods = _methods(results, tasks)
    rows = [[task.name, *(cell(results.get((task.name, x)), name) for x in methods)] for task in tasks]
    return table(
        [f"Median {name}" if name != "fell" else "Runs that fell", *methods], [x for x in rows if any(x[1:])]
    )


def overall(results: Results, tasks: Sequence[Task]) -> str:
    """Each kind of advice against none."""
    rows = []
    for method in _methods(results, tasks):
        pairs = [(x.name, results.get((x.name, method)), results.get((x.name, "none"))) for x in tasks]
        if CONDITIONS.get(method):
            rows.append([method, *_ratios(pairs), cell(_everywhere(results, tasks, method), "fell")])
    return table(["Advice ÷ none", "tasks", *RATIOS, "runs that fell"], rows)


def against_peers(results: Results, peers: Results, tasks: Sequence[Task], name: str) -> str:
    """Rough advice beside each peer. A peer that never learned is the best only if none did."""
    methods, rows = _methods(peers, tasks), []
    for task in tasks:
        own, groups = results.get((task.name, "rough")), [peers.get((task.name, x)) for x in methods]
        rivals = [group for x, group in zip(methods, groups, strict=True) if group and x != "cma-es"]
        share = ""
        if own and rivals:
            best = min(rivals, key=lambda group: (is_bound(group), median(group, name)))
            sign = {(False, False): "", (False, True): "<", (True, False): ">"}.get(
                (is_bound(own), is_bound(best))
            )
            share = "?" if sign is None else f"{sign}{median(own, name) / max(median(best, name), 1e-9):.2f}"
        if any(groups):
            rows.append([task.name, cell(own, name), *(cell(group, name) for group in groups), share])
    return table([f"Median {name}", "rough", *methods, "rough ÷ best peer"], rows)


def comparison(first: Results, second: Results, tasks: Sequence[Task]) -> str:
    """Two labels side by side, where both have runs, and then the second as a share of the first."""
    names, rows, totals = (*RATIOS, "progress", "fell"), [], []
    for method in _methods(second, tasks):
        pairs = [(x.name, second.get((x.name, method)), first.get((x.name, method))) for x in tasks]
        pairs = [(task, new, old) for task, new, old in pairs if new and old]
        rows += [
            [task, method, *(f"{cell(old, x)} → {cell(new, x)}" for x in names)] for task, new, old in pairs
        ]
        sides = [[one for pair in pairs for one in pair[side]] for side in (2, 1)]
        learned = (f"{sum(one.learned for one in side)}/{len(side)}" for side in sides)
        totals.append(
            [method, *_ratios(pairs), " → ".join(learned), " → ".join(cell(x, "fell") for x in sides)]
        )
    summary = table(["Second ÷ first", "tasks", *RATIOS, "learned", "fell"], totals)
    return f"{table(['task', 'advice', *names], rows)}\n\n{summary}"


def ablations(full: Results, without: Mapping[str, Results], tasks: Sequence[Task]) -> str:
    """With rough advice, the runs under each setting as a share of those under the defaults."""
    rows = []
    for setting, results in {"defaults": full, **without}.items():
        pairs = [(x.name, results.get((x.name, "rough")), full.get((x.name, "rough"))) for x in tasks]
        runs = _everywhere(results, tasks, "rough")
        ratios = [""] * len(RATIOS) if results is full else _ratios(pairs)[1:]
        rows.append([setting, *ratios, f"{sum(one.learned for one in runs)}/{len(runs)}", cell(runs, "fell")])
    return table(["Setting", *RATIOS, "learned", "fell"], rows)


def publish(tables: Mapping[str, str], page: Path) -> None:
    """Write each table between the page's `<!-- name -->` and `<!-- end -->`, where it has them."""

    def fill(found: re.Match[str]) -> str:
        return f"<!-- {found[1]} -->\n{tables[found[1]]}\n<!-- end -->" if found[1] in tables else found[0]

    page.write_text(re.sub(r"(?s)<!-- ([\w ]+) -->.*?<!-- end -->", fill, page.read_text("utf-8")), "utf-8")
