"""Our speed and memory: `python -m benchmarks.suite.speed MEASURE` prints one of them as JSON."""

import json
import os
import random
import resource
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ratle
import ratlec
from benchmarks.running import MAIN, cpu_seconds
from ratle.training import Plan, RunFolder, Training

ADVICE = Path(__file__).parents[2] / "examples" / "mountain_car.rtl"


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def throughput() -> dict[str, Any]:
    """Steps a second on CartPole, as the peers are timed: 64x64, a batch of 64, an update every step."""
    agent = ratle.Agent("CartPole-v1", hidden=64, layers=2, batch=64, updates=1).learn(1_000)
    return {"steps_per_second": 30_000 / _seconds(lambda: agent.learn(30_000))}


def rules() -> dict[str, Any]:
    """The cost of predicting and of training on LunarLander, with more and more random rules."""
    chance, rows = random.Random(0), []
    for count in (10, 100, 1_000):
        agent = ratle.Agent("LunarLander-v3")
        vocabulary = ratlec.compile_text("USE lunar_lander")
        inputs = [item.name for item in vocabulary.inputs if item.type == "real"]
        lines = [
            f"IF {first} > {chance.uniform(-1, 1)} AND {second} < {chance.uniform(-1, 1)} "
            f"THEN {chance.choice(vocabulary.actions).name} END"
            for first, second in (chance.sample(inputs, 2) for _ in range(count))
        ]
        agent.advise(ratlec.compile_text("\n".join(["USE lunar_lander", *lines])))
        rows.append({"rules": count, "links": len(agent.advice.links), **_costs(agent.learn(200))})
    return {"rows": rows}


def _costs(agent: ratle.Agent) -> dict[str, float]:
    seen = agent.task.observation_space.sample()
    agent.predict(seen)
    predicting = timeit.timeit(lambda: agent.predict(seen), timer=time.process_time, number=10_000)
    return {"predict_us": predicting * 100, "step_us": _seconds(lambda: agent.learn(1_000)) * 1_000}


def memory() -> dict[str, Any]:
    """The peak of a million default steps on MountainCar, with evaluations and checkpoints."""
    agent = ratle.Agent("MountainCar-v0")
    agent.advise(ratlec.compile_file(ADVICE))
    with tempfile.TemporaryDirectory() as work, RunFolder.create(Path(work) / "run") as folder:
        outcome = Training(agent, Plan(steps=1_000_000), folder).run()
    return {
        "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
        "final": outcome.final_return,
    }


def first_run() -> dict[str, Any]:
    """CPU seconds for `ratle-run` to train MountainCar for 1,000 steps: with no compiled code, and again."""
    with tempfile.TemporaryDirectory() as work:
        os.environ["NUMBA_CACHE_DIR"] = work
        first, again = (
            cpu_seconds(MAIN, "--apply", ADVICE, "--steps", 1_000, "--out", Path(work) / name)
            for name in ("first", "again")
        )
    return {"first_seconds": first, "again_seconds": again}


MEASURES = {measure.__name__: measure for measure in (throughput, rules, memory, first_run)}

if __name__ == "__main__":
    print(json.dumps(MEASURES[sys.argv[1]]()))
