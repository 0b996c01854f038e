"""The `ratle-teach` command's flags. `teaching` starts the page, and is slow to import."""

import sys
from pathlib import Path
from typing import Any

import click

from ratle.commands import INTERRUPTED, leave
from ratle.commands.running.options import Pair
from ratle.teach.options import PACES, Options
from ratle_ir import RatleError

_PATH = click.Path(path_type=Path, readable=False)


@click.command(context_settings={"help_option_names": ["-h", "--help"]}, no_args_is_help=True)
@click.argument("advice", metavar="[ADVICE.rtl]", required=False, type=_PATH)
@click.option("--env", metavar="ID", help="A Gymnasium id, module:Id or my_env.py:make_env.")
@click.option("--env-arg", "env_args", multiple=True, type=Pair(), help="An argument of the environment.")
@click.option("--learner", metavar="NAME", help="replay (the default), thesis, rules or advice-only.")
@click.option("--set", "settings", multiple=True, type=Pair(), help="A learner's setting, as discount=0.95.")
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), metavar="S", help="The new agent's seed [0].")
@click.option("--resume", type=_PATH, metavar="DIR", help="Teach the agent that is saved there.")
@click.option("--out", type=_PATH, metavar="DIR", help="The run's folder [a new one under runs/].")
@click.option(
    "--pace",
    type=click.Choice(list(PACES)),
    help="How fast to train at first [slow for a new agent without rules, and else full].",
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="On 127.0.0.1 [any free one].")
@click.option("--no-browser", is_flag=True, help="Print the page's address without opening it.")
@click.version_option(package_name="ratle")
def main(**flags: Any) -> None:
    """Watch an agent train, and advise it as it does.

    \b
      ratle-teach --env MountainCar-v0           start from no advice
      ratle-teach advice.rtl                     start from this advice, and edit it
      ratle-teach --resume runs/CartPole-v1-1    teach a saved agent
    """
    options = Options(**flags)
    options.check()
    try:
        from ratle.commands.teaching import teach

        teach(options)
        leave(0)
    except KeyboardInterrupt:
        leave(INTERRUPTED)
    except ModuleNotFoundError as error:
        if error.name not in ("starlette", "uvicorn"):
            raise
        sys.exit(f"error: the teaching page needs {error.name}: install RATLE with its `teach` extra")
    except RatleError as error:
        sys.exit(str(error) if hasattr(error, "diagnostics") else f"error: {error}")
