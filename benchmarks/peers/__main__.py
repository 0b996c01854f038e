"""Run the peers on the suite. Their results go under the label `peers`."""

import json
import logging
import os
from importlib import import_module
from types import ModuleType

# These keep torch, BLAS and XLA to one thread, and are read as those are imported.
os.environ.update({f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS")})
os.environ.update(CUDA_VISIBLE_DEVICES="", JAX_PLATFORMS="cpu")
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"

import click

from benchmarks import protocol
from benchmarks.peers.settings import METHODS, MOST_SECONDS, MOST_STEPS, settings_for
from benchmarks.suite import tables
from benchmarks.suite.options import listed, seeds_option, task_options
from benchmarks.suite.tasks import REPORTED, Task


@click.group()
def main() -> None:
    logging.getLogger("ratle").setLevel(logging.ERROR)


def _library(method: str) -> ModuleType:
    if method.startswith("rejax") and hasattr(os, "sched_setaffinity"):
        # XLA sizes its thread pools by the cores that it may use.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    return import_module(f"benchmarks.peers.{method.partition('-')[0]}_peer")


@main.command()
@task_options(REPORTED)
@seeds_option("0-2")
@click.option("--methods", default="all", callback=listed(METHODS), help=", ".join(METHODS))
@click.option(
    "--seconds", type=float, default=MOST_SECONDS, show_default=True, help="A run's cap of CPU time."
)
def run(tasks: list[Task], seeds: list[int], methods: list[str], seconds: float) -> None:
    """Make the runs that are not kept yet, one seed of every task at a time."""
    done = {(x.task, x.method, x.seed) for x in protocol.load("peers")}
    for seed in seeds:
        for method in methods:
            for task in tasks:
                settings = settings_for(method, task)
                if settings is not None and (task.name, method, seed) not in done:
                    new = protocol.Run(method, task.name, seed, MOST_STEPS, seconds_cap=seconds)
                    referee = protocol.Referee(new, task.target, interval=task.interval)
                    _library(method).train(task, settings, referee)
                    protocol.save("peers", new)
                    click.echo(tables.line(new), err=True)


@main.command()
@click.argument("method", type=click.Choice(["sb3-dqn", "rejax-dqn"]))
def throughput(method: str) -> None:
    """Print training steps a CPU second on CartPole: 64x64, a batch of 64, an update every step."""
    steps = 10_000
    seconds = _library(method).seconds_for("CartPole-v1", steps, warm_up=1_000, batch=64)
    click.echo(json.dumps({"method": method, "steps_per_second": round(steps / seconds)}))


if __name__ == "__main__":
    main()
