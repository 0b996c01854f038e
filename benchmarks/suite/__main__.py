"""The suite's commands."""

import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from benchmarks import protocol
from benchmarks.suite import levels, measures, runs, tables
from benchmarks.suite.options import listed, seeds_option, task_options
from benchmarks.suite.tasks import GOALS, HALVES, SUITE, TUNING, Task
from ratle import RatleError

PAGES = [Path(__file__).parents[2] / "docs" / name for name in ("benchmarks.md", "learners.md")]


@click.group()
def main() -> None:
    """Run the default learner on the suite, and compare the results. They are kept by label."""
    logging.getLogger("ratle").setLevel(logging.ERROR)


def _saved(label: str) -> list[protocol.Run]:
    if not (found := protocol.load(label)):
        raise click.UsageError(f"{protocol.RESULTS} has no runs labelled `{label}`")
    return found


@main.command()
@click.argument("label")
@task_options(TUNING)
@seeds_option("0")
@click.option(
    "--conditions", default="none,rough", callback=listed(runs.CONDITIONS), help="Or late, good, wrong."
)
@click.option("--set", "pairs", multiple=True, metavar="KEY=VALUE", help="A setting of the learner.")
@click.option("--steps", type=click.IntRange(1), help="Lower every task's cap to this.")
@click.option("--stretch", type=click.IntRange(1), default=1, help="Multiply every task's cap by this.")
@click.option("--afresh", is_flag=True, help="Discard the label's runs first.")
def run(
    label: str,
    tasks: list[Task],
    seeds: list[int],
    conditions: list[str],
    pairs: tuple[str, ...],
    steps: int | None,
    stretch: int,
    afresh: bool,
) -> None:
    """Make the runs that LABEL doesn't have yet, one seed of every task at a time."""
    settings = dict(pair.partition("=")[::2] for pair in pairs)
    if afresh:
        (protocol.RESULTS / f"{label}.jsonl").unlink(missing_ok=True)
    done = {(x.task, x.method, x.seed): x for x in protocol.load(label)}
    if other := [x.settings for x in done.values() if x.settings != settings]:
        raise click.UsageError(f"`{label}` was run with the settings {other[0]}: use another, or --afresh")

    def obtain(task: Task, condition: str, seed: int) -> protocol.Run:
        if (key := (task.name, condition, seed)) not in done:
            cap = stretch * task.cap
            new = protocol.Run(condition, task.name, seed, min(cap, steps or cap), settings)
            if condition == "late":
                new.advised_at = measures.measure(obtain(task, "none", seed)).steps // 2
            done[key] = runs.train(task, new)
            protocol.save(label, new)
            click.echo(tables.line(new), err=True)
        return done[key]

    for seed in seeds:
        for task in tasks:
            for condition in conditions:
                if task.graded or condition not in ("good", "wrong"):
                    obtain(task, condition, seed)
    click.echo(tables.overall(measures.gather(done.values()), tasks))


@main.command()
@click.argument("label")
@task_options(TUNING)
@click.option("--measures", "names", default="steps", callback=listed(tables.MEASURES), help="Or all.")
@click.option("--peers", is_flag=True, help="Put the peers beside the rough advice.")
def show(label: str, tasks: list[Task], names: list[str], peers: bool) -> None:
    """Print LABEL's medians for each task, and each kind of advice against none."""
    results = measures.gather(_saved(label))
    for name in names:
        click.echo(_table(results, peers)(tasks, name) + "\n")
    click.echo(tables.overall(results, tasks))


def _table(results: measures.Results, peers: bool) -> Callable[[list[Task], str], str]:
    if peers:
        return functools.partial(tables.against_peers, results, measures.gather(_saved("peers")))
    return functools.partial(tables.by_task, results)


@main.command()
@click.argument("labels", nargs=2)
@task_options(TUNING)
@click.option("--brief", is_flag=True, help="Only the totals.")
def compare(labels: tuple[str, str], tasks: list[Task], brief: bool) -> None:
    """Print two labels side by side. Where their caps differ, both are held to the lower."""
    both, caps = [_saved(label) for label in labels], dict[str, int]()
    for one in (*both[0], *both[1]):
        caps[one.task] = min(one.cap, caps.get(one.task, one.cap))
    text = tables.comparison(*(measures.gather(side, caps) for side in both), tasks)
    click.echo(text.partition("\n\n")[2] if brief else text)


@main.command()
@click.argument("label")
def publish(label: str) -> None:
    """Write LABEL's tables into the docs, at markers such as `<!-- reported steps -->`.

    The ablations are the labels that start with `without-`.
    """
    results, made = measures.gather(_saved(label)), dict[str, Any]()
    groups = {half: [task for task in SUITE.values() if task.half == half] for half in HALVES}
    for group, tasks in (groups | {"goals": list(GOALS.values())}).items():
        made |= {f"{group} levels": tables.levels(tasks), f"{group} overall": tables.overall(results, tasks)}
        made |= {f"{group} {name}": _table(results, False)(tasks, name) for name in tables.MEASURES}
        made |= {f"{group} peers {name}": _table(results, True)(tasks, name) for name in ("steps", "seconds")}
    others = (_saved(file.stem) for file in sorted(protocol.RESULTS.glob("without-*.jsonl")))
    without = {"`{}={}`".format(*next(iter(x[0].settings.items()))): measures.gather(x) for x in others}
    made["ablations"] = tables.ablations(results, without, groups[TUNING])
    for page in PAGES:
        tables.publish(made, page)


@main.command("levels")
@task_options("both")
def measure_levels(tasks: list[Task]) -> None:
    """Score random play and each advice alone. These set the targets of all later runs."""
    levels.update(task for task in tasks if task.goal is None)


if __name__ == "__main__":
    try:
        main()
    except RatleError as error:
        raise SystemExit(f"error: {error}") from None
