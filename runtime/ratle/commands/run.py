"""The `ratle-run` command's flags. Its work is in `running`, which is slow to import."""

import sys
from pathlib import Path
from typing import Any

import click

from ratle.commands import INTERRUPTED, leave, print_leniently
from ratle.commands.running.options import Budget, Options, Pair, Scheduled
from ratle_ir import RatleError

_PATH = click.Path(path_type=Path, readable=False)


@click.command(context_settings={"help_option_names": ["-h", "--help"]}, no_args_is_help=True)
@click.option(
    "--apply",
    multiple=True,
    type=Scheduled(),
    help="Advice or a delta, given at the start or after N steps or episodes. Repeatable.",
)
@click.option(
    "--use", multiple=True, metavar="VOCABULARY", help="As if each source began with USE VOCABULARY."
)
@click.option("--env", metavar="ID", help="A Gymnasium id, module:Id or my_env.py:make_env.")
@click.option("--env-arg", "env_args", multiple=True, type=Pair(), help="An argument of the environment.")
@click.option("--learner", metavar="NAME", help="replay (the default), thesis, rules or advice-only.")
@click.option("--set", "settings", multiple=True, type=Pair(), help="A learner's setting, as discount=0.95.")
@click.option("--steps", type=Budget(), help="Train until N steps in all, or +N more. 0 only evaluates.")
@click.option("--episodes", type=Budget(), help="The same in episodes, which @N and --eval-every then count.")
@click.option("--target-return", type=float, metavar="R", help="Stop once an evaluation reaches R.")
@click.option("--eval-every", type=click.IntRange(1), metavar="N", help="The gap between evaluations.")
@click.option(
    "--eval-episodes", type=click.IntRange(1, 10**6), metavar="K", help="Episodes in each [as needed]."
)
@click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), metavar="S", help="The same seed gives the same run [0]."
)
@click.option("--out", type=_PATH, metavar="DIR", help="The run's folder [a new one under runs/].")
@click.option("--resume", type=_PATH, metavar="DIR", help="Carry on with the run or the agent saved there.")
@click.option("--inbox", type=_PATH, metavar="DIR", help="Take each advice file or delta that appears there.")
@click.option("--record", type=_PATH, metavar="FILE.gif", help="Film one episode of the final agent.")
@click.option(
    "--export", type=_PATH, metavar="FILE.onnx", help="Write the final policy for any ONNX runtime."
)
@click.option("--explain", is_flag=True, help="Measure each rule's worth, and refine the advice for longer.")
@click.option(
    "--prune", is_flag=True, help="At the end, forget the rules that are overruled, outvoted or faded."
)
@click.option("--scaffold", is_flag=True, help="Print a vocabulary for --env to start from, and stop.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
@click.version_option(package_name="ratle")
def main(**flags: Any) -> None:
    """Train and evaluate an agent, with advice or without.

    \b
      ratle-run --apply advice.rtl                 train until it stops improving
      ratle-run --env CartPole-v1 --steps 20000    train without advice
      ratle-run --resume runs/CartPole-v1-1        carry on after Ctrl-C or a crash
      ratle-run --env my_env.py:make_env --scaffold > advice.rtl
    """
    options = Options(**flags)
    options.check()
    print_leniently()
    try:
        from ratle.commands.running.main import run

        leave(run(options))
    except KeyboardInterrupt:
        click.echo("Stopped.", err=True)
        leave(INTERRUPTED)
    except RatleError as error:
        click.echo(str(error) if hasattr(error, "diagnostics") else f"error: {error}", err=True)
        sys.exit(1)
