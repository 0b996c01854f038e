"""What a run costs besides learning: `python -m benchmarks.running`."""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np

from benchmarks import wide
from ratle import Agent
from ratle.training import Plan, RunFolder, Training

ADVICE = Path(__file__).parents[1] / "examples" / "mountain_car.rtl"
MAIN = "from ratle.commands.run import main; main()"
#: Ends the process at the first step of training, which follows the first checkpoint and evaluation.
UNTIL_FIRST_STEP = f"""
import os
from ratle import Agent
advance = Agent.advance
Agent.advance = lambda agent, *ends: advance(agent, *ends) or (agent.steps and os._exit(0))
{MAIN}
"""
#: Prints the process's peak resident memory as it ends, in Linux's kilobytes.
WITH_PEAK = f"""
import atexit, resource
atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))
{MAIN}
"""


def cpu_seconds(code: str, *arguments: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-c", code, *map(str, arguments)], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def start(work: Path) -> None:
    ours = [cpu_seconds(UNTIL_FIRST_STEP, "--apply", ADVICE, "--out", work / f"start{n}") for n in range(4)]
    floor = cpu_seconds("import gymnasium, numba; numba.njit(lambda: 0)()")
    seconds = statistics.median(ours[1:])
    print(
        f"start to first step: {seconds:.2f} s of CPU, {seconds / floor:.1f} times an empty numba function's"
    )


def memory(work: Path) -> None:
    """The peak of a whole run that fills its replay, with verdicts, worth, refinement and the report."""
    for name, (maker, advice) in wide.CASES.items():
        (work / "wide.rtl").write_text(advice)
        flags = ["--env", f"{wide.__file__}:{maker}", "--apply", work / "wide.rtl", "--out", work / name]
        command = [sys.executable, "-c", WITH_PEAK, *flags, "--steps", "3000", "--explain"]
        kilobytes = subprocess.run(command, check=True, capture_output=True).stdout.split()[-1]
        print(f"peak memory with {name}: {int(kilobytes) * 1024 / 1e6:.0f} MB")


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


class TimedFolder(RunFolder):
    seconds, saves = np.zeros(2), 0

    def save(self, agent: Agent) -> None:
        began = clocks()
        super().save(agent)
        self.seconds, self.saves = self.seconds + clocks() - began, self.saves + 1


def wide_cart_pole() -> gymnasium.Env:
    """CartPole with 256 slots, which fill the replay's whole budget of memory."""
    space = gymnasium.spaces.Box(-np.inf, np.inf, (256,))
    env = gymnasium.make("CartPole-v1")
    return gymnasium.wrappers.TransformObservation(env, lambda seen: seen.repeat(64), space)


def checkpoints(work: Path) -> None:
    for name, env in (("4 slots", "CartPole-v1"), ("256 slots", wide_cart_pole)):
        with TimedFolder(work / name) as folder:
            began = clocks()
            Training(Agent(env), Plan(steps=100_000, eval_every=50_000), folder).run()
            wall, cpu = folder.seconds / (clocks() - began)
        size = (folder.path / "checkpoint.npz").stat().st_size / 1e6
        print(
            f"{folder.saves} checkpoints of up to {size:.0f} MB ({name}): {wall:.1%}, {cpu:.1%} of CPU time"
        )


def inbox(work: Path) -> None:
    flags = ["--env", "MountainCar-v0", "--steps", "1e9", "--inbox", work / "inbox", "--out", work / "live"]
    waits = []
    with subprocess.Popen([sys.executable, "-c", MAIN, *flags], stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "20,000" in line)
        for number in range(10):
            time.sleep(0.11 * number)
            (work / "inbox" / f"{number}.rtl").write_text(f"IF Velocity > 0.00{number} THEN PushRight END")
            began = time.perf_counter()
            next(line for line in process.stderr if "rule added" in line)
            waits.append(time.perf_counter() - began)
        process.kill()
    print(f"inbox to linked: {statistics.median(waits):.2f} s, and {max(waits):.2f} s at worst")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for measure in (start, inbox, memory, checkpoints):
            measure(Path(folder))
