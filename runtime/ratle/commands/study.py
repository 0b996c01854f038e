"""The `ratle-study` command."""

import functools
import json
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from rich.console import Console

from ratle.commands import INTERRUPTED, leave, print_leniently
from ratle.commands.running.options import Pair, literal
from ratle.sources.reader import Reader
from ratle_ir import Delta, RatleError

if TYPE_CHECKING:
    from ratle.study.execute import Progress
    from ratle.study.file import Study
    from ratle.study.results import Results

_FILE = click.Path(path_type=Path, readable=False)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("file", metavar="[STUDY.toml]", required=False, type=_FILE)
@click.option("--out", type=_FILE, metavar="DIR", help="The results' folder.  [default: runs/NAME-study]")
@click.option("--workers", type=click.IntRange(1), help="Processes on this machine.  [default: every core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster that has this scheduler.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as one JSON object.")
@click.option("--compare", type=_FILE, metavar="ADVICE", help="Ask whether this advice helps. With it:")
@click.option("--env", metavar="ID", help="The environment, if the advice names none.")
@click.option("--env-arg", "env_args", multiple=True, type=Pair(), help="An argument for it.")
@click.option("--learner", metavar="NAME", help="The learner.  [default: replay]")
@click.option("--set", "settings", multiple=True, type=Pair(), help="A setting of the learner.")
@click.option("--seeds", type=click.IntRange(1), help="Runs of each condition.  [default: 10]")
@click.option("--steps", type=click.IntRange(0), help="Each run's budget.  [default: 30000]")
@click.option("--episodes", type=click.IntRange(0), help="The budget in episodes instead.")
@click.option("--eval-every", type=click.IntRange(0), help="The gap between scores.  [default: a tenth]")
@click.option("--eval-episodes", type=click.IntRange(1), help="Episodes in each score.  [default: as needed]")
@click.version_option(package_name="ratle")
def main(
    file: Path | None,
    compare: Path | None,
    out: Path | None,
    workers: int | None,
    scheduler: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Train conditions from many seeds, and test the differences between them.

    \b
      ratle-study study.toml               run a study, or finish one that was stopped
      ratle-study --compare advice.rtl     no advice, advice alone, and advice refined
    """
    keys = {key: value for key, value in options.items() if value not in (None, ())}
    source = _check_usage(file, compare, keys, both_places=bool(workers and scheduler))
    out = out or Path("runs", f"{source.stem}-{'compare' if compare else 'study'}")
    try:
        results = run_study(_comparison(source, keys) if compare else source, out, workers, scheduler)
        _show(results, as_json, answer=bool(compare))
        click.echo(f"The report, curves and CSV files are in {out}", err=True)
    except RatleError as error:
        click.echo(str(error) if hasattr(error, "diagnostics") else f"error: {error}", err=True)
        sys.exit(1)
    except KeyboardInterrupt:
        click.echo(f"Stopped. The finished runs are in {out}, and the same command does the rest.", err=True)
        leave(INTERRUPTED)


def _comparison(advice: Path, keys: dict[str, Any]) -> "Study":
    from ratle.study.compare import advice_study

    pairs = {table: {k: literal(v) for k, v in keys.get(table, ())} for table in ("env_args", "settings")}
    delta = Reader((), keys.get("env"), lambda _: None).read(advice, ())
    return advice_study(advice, keys | pairs, delta.learner)


def _check_usage(file: Path | None, compare: Path | None, keys: dict[str, Any], both_places: bool) -> Path:
    source = file or compare
    if source is None or (file and compare):
        raise click.UsageError("give either a study file or --compare ADVICE")
    if file and file.suffix.lower() in (".rtl", ".soar", ".json"):
        raise click.UsageError(f"{file} looks like advice: did you mean --compare {file}?")
    if file and keys:
        raise click.UsageError(f"with a study file, set `{next(iter(keys))}` in the file")
    if "steps" in keys and "episodes" in keys:
        raise click.UsageError("give --steps or --episodes, not both")
    if both_places:
        raise click.UsageError("give --workers or --scheduler, not both")
    return source


def run_study(
    study: "Path | Study", out: Path, workers: int | None = None, scheduler: str | None = None
) -> "Results":
    """Finish a study, showing progress on standard error, and write its files into `out`."""
    from ratle.study.execute import execute
    from ratle.study.file import read_study
    from ratle.study.output import write_files
    from ratle.study.plan import plan_study

    folder, study = (study.parent, read_study(study)) if isinstance(study, Path) else (Path(), study)
    warn_once = functools.cache(functools.partial(click.echo, err=True))

    def read(path: Path, earlier: Sequence[Delta], env: str | None) -> Delta:
        return Reader((), env, warn_once).read(path, earlier)

    with redirect_stdout(sys.stderr), _progress() as progress:  # An environment may print.
        plans = plan_study(study, folder, read)
        results = execute(study, plans, out, workers=workers, scheduler=scheduler, progress=progress)
    write_files(results, out)
    return results


@contextmanager
def _progress() -> Iterator["Progress"]:
    """A bar in a terminal, and a line every ten seconds in a log."""
    from rich import progress

    console, said = Console(stderr=True), -float("inf")
    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), "runs", progress.TimeRemainingColumn())
    bar = progress.Progress(*columns, console=console, transient=True, refresh_per_second=2)

    def show(done: int, total: int) -> None:
        nonlocal said
        if console.is_interactive:
            bar.start()
            bar.update(
                bar.task_ids[0] if bar.tasks else bar.add_task("", completed=done),
                completed=done,
                total=total,
            )
        elif time.monotonic() >= said + 10 or done == total:
            said = time.monotonic()
            click.echo(f"{done:,} of {total:,} runs are done", err=True)

    try:
        yield show
    finally:
        if bar.tasks:
            bar.stop()


def _show(results: "Results", as_json: bool, answer: bool) -> None:
    from rich import box
    from rich.table import Table

    from ratle.study import compare, output
    from ratle.study.tables import legend, tables

    if as_json:
        click.echo(json.dumps(output.summary(results)))
        return
    print_leniently()
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 120
    for table in tables(results):
        view = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for at, name in enumerate(table.header):
            view.add_column(name, justify="left" if at < table.labels else "right", overflow="fold")
        for row in table.rows:
            view.add_row(*row)
        console.print(table.title, style="bold cyan")
        console.print(view, "")
    console.print(legend(results), style="dim")
    if answer:
        console.print("", *compare.answer(results), sep="\n", style="bold")
