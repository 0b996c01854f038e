"""Run us and the peers, then write docs/benchmarks.md's tables and its curves.

Each run's result is a file in the folder, so a benchmark that was stopped picks up where it was.
"""

import argparse
import functools
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from benchmarks.advice import ours, speed
from benchmarks.advice.curves import draw
from benchmarks.advice.tables import Results, publish
from benchmarks.peers.settings import METHODS

Job = tuple[str, Callable[[], dict[str, Any]]]
PEERS_PYTHON = ".venv-peers/bin/python"


def _command(python: str, module: str, *arguments: object) -> Callable[[], dict[str, Any]]:
    line = [python, "-m", f"benchmarks.{module}", *map(str, arguments)]
    return lambda: json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)


def jobs(seeds: int, peer_seeds: int) -> Iterator[Job]:
    kinds = [
        (ours.solve, ours.CONDITIONS, ours.CASES),
        (ours.hidden_route, ("advice", "none"), ["Commute"]),
        (ours.other, ("advice", "none"), ours.OTHERS),
        (ours.pengo, ("advice", "none"), ["Pengo"]),
    ]
    for run, conditions, tasks in kinds:
        for condition in conditions:
            for task in tasks:
                for seed in range(seeds):
                    yield f"{condition}_{task}_{seed}", functools.partial(run, condition, task, seed)
    for method, tasks in METHODS.items():
        for task in tasks:
            for seed in range(peer_seeds):
                yield f"{method}_{task}_{seed}", _command(PEERS_PYTHON, "peers.run", method, task, seed)


def timings() -> Iterator[Job]:
    for measure in speed.MEASURES:
        yield f"speed_{measure}_0", _command(sys.executable, "advice.speed", measure)
    for method in ("rejax-dqn", "sb3-dqn"):
        yield f"{method}_throughput_0", _command(PEERS_PYTHON, "peers.throughput", method, "CartPole-v1")


def _do(path: Path, job: Callable[[], dict[str, Any]]) -> None:
    path.write_text(json.dumps(job()))
    print(path.stem, file=sys.stderr, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("build/bench"), help="the folder of results")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--peer-seeds", type=int, default=3)
    parser.add_argument("--match", default="*", help="only the runs with such names, and no tables")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for cores, work in ((-1, jobs(args.seeds, args.peer_seeds)), (1, timings())):
        due = [(args.out / f"{name}.json", job) for name, job in work if Path(name).match(args.match)]
        Parallel(cores)(delayed(_do)(path, job) for path, job in due if not path.exists())
    if args.match == "*":
        results = Results(args.out)
        print(publish(results, Path("docs/benchmarks.md")))
        draw(results, Path("docs/images/benchmarks.png"))


if __name__ == "__main__":
    main()
