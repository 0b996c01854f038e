"""Train one peer until it solves a task or reaches its cap, and print the run as JSON."""

import argparse
import json
from importlib import import_module
from types import ModuleType

from benchmarks import protocol
from benchmarks.peers import use_one_core
from benchmarks.peers.settings import METHODS, MOST_STEPS


def load(parser: argparse.ArgumentParser, method: str, task: str) -> ModuleType:
    """Import the method's library alone, confined to one core."""
    if task not in METHODS[method]:
        parser.error(f"{method} has no {task}; it has {', '.join(METHODS[method])}")
    use_one_core(xla=method == "rejax-dqn")
    return import_module("benchmarks.peers." + ("rejax_dqn" if method == "rejax-dqn" else "sb3"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=METHODS)
    parser.add_argument("task", choices=protocol.TASKS)
    parser.add_argument("seed", type=int)
    parser.add_argument("--cap", type=int, default=MOST_STEPS, help="stop here, if the budget is larger")
    args = parser.parse_args()
    peer = load(parser, args.method, args.task)

    from benchmarks.peers.referee import Referee  # numpy must load after use_one_core

    task, settings = protocol.TASKS[args.task], METHODS[args.method][args.task]
    referee = Referee(task, args.seed, min(args.cap, settings["steps"]))
    peer.train(args.method, settings, referee)
    print(json.dumps(protocol.result(args.method, task, args.seed, referee.cap, referee.evaluations)))


if __name__ == "__main__":
    main()
