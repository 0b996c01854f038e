"""The `ratlec` command, which converts by file suffix."""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click

import ratle_ir
from ratle_ir import Delta, RatleError
from ratle_ir.files import write_atomically
from ratlec import Compilation, check_file, decompile, render_diagnostics
from ratlec.emit import STAGES
from ratlec.emit import emit as show_stage


@dataclass(frozen=True)
class Request:
    """The options that a reader of source files needs."""

    use: tuple[str, ...]
    after: tuple[Delta, ...]
    optimize: bool


def _read_advice(path: Path, request: Request) -> Compilation:
    return check_file(path, use=request.use, after=request.after, optimize=request.optimize)


def _read_delta(path: Path, _: Request) -> Compilation:
    return Compilation(ratle_ir.load(path), paths=(path,))


def _draw(format: str, delta: Delta) -> bytes:
    from ratlec.render import draw

    return draw(delta, format)


def _export(delta: Delta) -> bytes:
    from ratlec.soar.export import export

    return export(delta).encode()


#: By suffix. A file with any other suffix is read as advice.
READERS: dict[str, Callable[[Path, Request], Compilation]] = {
    ".rtl": _read_advice,
    ".soar": _read_advice,
    ".json": _read_delta,
}
WRITERS: dict[str, Callable[[Delta], bytes]] = {
    ".json": lambda delta: ratle_ir.dumps(delta).encode(),
    ".rtl": lambda delta: decompile(delta).encode(),
    ".soar": _export,
    ".svg": partial(_draw, "svg"),
    ".png": partial(_draw, "png"),
    ".dot": partial(_draw, "dot"),
}


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("source", type=click.Path(path_type=Path, readable=False))
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, readable=False),
    help=f"Write a file: {', '.join(WRITERS)}.",
)
@click.option("--use", multiple=True, metavar="VOCABULARY", help="As if SOURCE began with USE VOCABULARY.")
@click.option(
    "--after",
    multiple=True,
    type=click.Path(path_type=Path, readable=False),
    help="Advice given earlier, whose terms and rules are in scope. Repeatable.",
)
@click.option("-O", "level", type=click.IntRange(0, 1), default=1, help="-O0 turns optimization off.")
@click.option("--emit", type=click.Choice(STAGES), help="Print one stage's result.")
@click.option("--check", is_flag=True, help="Print errors and warnings, and nothing else.")
@click.version_option(package_name="ratle")
def main(
    source: Path,
    output: Path | None,
    use: tuple[str, ...],
    after: tuple[Path, ...],
    level: int,
    emit: str | None,
    check: bool,
) -> None:
    """Compile advice, draw it, or turn a delta back into advice.

    \b
      ratlec advice.rtl -o delta.json      compile (without -o, to standard output)
      ratlec advice.rtl -o advice.svg      draw, from advice or from a delta
      ratlec refined.json -o refined.rtl   decompile
      ratlec rules.soar --use VOCABULARY   compile Soar's RL rules
      ratlec refined.json -o learned.soar  write them with their learned values
    """
    _check_usage(output, emit, check)
    try:
        earlier: tuple[Delta, ...] = ()
        for path in after:
            earlier += (_read(path, Request(use, earlier, True), output).unwrap(),)
        result = _read(source, Request(use, earlier, level > 0 and emit != "lower"), output)
        delta = result.unwrap()
        if result.diagnostics:
            click.echo(render_diagnostics(result.diagnostics), err=True)
        if emit:
            click.echo(show_stage(emit, result).encode(), nl=False)
        elif output:
            _write(output, WRITERS[output.suffix.lower()](delta))
        elif not check:
            click.echo(WRITERS[".json"](delta), nl=False)
    except RatleError as error:
        click.echo(str(error) if hasattr(error, "diagnostics") else f"error: {error}", err=True)
        sys.exit(1)


def _check_usage(output: Path | None, emit: str | None, check: bool) -> None:
    if bool(output) + bool(emit) + check > 1:
        raise click.UsageError("give only one of -o, --emit and --check")
    if output and output.suffix.lower() not in WRITERS:
        raise click.UsageError(f"the output's suffix says what to write: use one of {', '.join(WRITERS)}")


def _read(path: Path, request: Request, output: Path | None) -> Compilation:
    result = READERS.get(path.suffix.lower(), _read_advice)(path, request)
    for read in result.paths:
        with suppress(OSError):
            if output and output.samefile(read):
                raise click.UsageError(f"the output would overwrite `{read}`, which is read: name another")
    return result


def _write(path: Path, content: bytes) -> None:
    try:
        with write_atomically(path) as file:
            file.write(content)
    except OSError as error:
        raise RatleError(f"cannot write `{path}`: {error.strerror}") from None
