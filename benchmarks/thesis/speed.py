"""Steps a second of the `thesis` learner on Pengo, beside a plain numpy loop's, on one core."""

import json
import statistics
import time
from collections.abc import Callable

import gymnasium

import ratlec
from benchmarks.thesis.plain import PlainLearner
from benchmarks.thesis.run import OUT, ROOT
from ratle import Agent
from ratle.learners.thesis.learner import ThesisSettings

PENGO = "ratle/Pengo-v0"
ROUNDS = 7


def contenders() -> dict[str, tuple[Callable[[int], object], int]]:
    """How each trains, and for how many steps a round. A wrapper puts an agent on the Python driver."""
    compiled, advised = Agent(PENGO, learner="thesis"), Agent(PENGO, learner="thesis")
    advised.advise(ratlec.compile_file(ROOT / "examples" / "pengo" / "simple_moves.rtl"))
    wrapped = Agent(gymnasium.Wrapper(gymnasium.make(PENGO).unwrapped), learner="thesis")
    plain = PlainLearner(compiled.network.layer(0), compiled.network.layer(1), ThesisSettings.parse({}))
    env = gymnasium.make(PENGO).unwrapped
    return {
        "Plain numpy loop": (lambda steps: plain.learn(env, steps), 15_000),
        "`thesis`": (compiled.learn, 300_000),
        "`thesis`, with SimpleMoves": (advised.learn, 150_000),
        "`thesis`, through the Gymnasium wrapper": (wrapped.learn, 30_000),
    }


def main() -> None:
    entries = contenders()
    rates: dict[str, list[float]] = {name: [] for name in entries}
    for _ in range(1 + ROUNDS):  # the first round compiles
        for name, (train, steps) in entries.items():
            start = time.process_time()
            train(steps)
            rates[name].append(steps / (time.process_time() - start))
    medians = {name: round(statistics.median(values[1:])) for name, values in rates.items()}
    OUT.mkdir(parents=True, exist_ok=True)
    (OUT / "speed.json").write_text(json.dumps(medians))
    print(json.dumps(medians, indent=2))


if __name__ == "__main__":
    main()
