"""Print, as JSON, a peer's training steps per CPU second with a 64x64 network and a batch of 64."""

import argparse
import json

from benchmarks import protocol
from benchmarks.peers.run import load


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=["sb3-dqn", "rejax-dqn"])
    parser.add_argument("task", choices=protocol.TASKS)
    parser.add_argument("--steps-per-update", type=int, default=1)
    parser.add_argument("--steps", type=int, default=10_000, help="how many steps to time")
    args = parser.parse_args()
    if min(args.steps, args.steps_per_update) < 1:
        parser.error("--steps and --steps-per-update must be at least 1")
    peer = load(parser, args.method, args.task)
    seconds = peer.seconds_for(
        args.task, args.steps, warm_up=1_000, batch=64, steps_per_update=args.steps_per_update
    )
    print(json.dumps(vars(args) | {"steps_per_second": args.steps / seconds}))


if __name__ == "__main__":
    main()
