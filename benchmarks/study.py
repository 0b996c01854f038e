"""What a study adds to the cost of its runs: `python -m benchmarks.study`.

Times `ratle-study` as a whole command, workers included, against a bare loop over the same agents in this
process, which has already imported and compiled all that it needs. Both are in CPU seconds.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

import ratlec
from ratle import Agent
from ratle_ir import Delta

ADVICE = Path(__file__).parents[1] / "examples/pengo/simple_moves.rtl"
ENV, EPISODES = "ratle/Pengo-v0", 3000


def bare(delta: Delta, arrivals: list[int], seeds: int) -> float:
    start = time.process_time()
    for seed in range(seeds):
        for at in arrivals:
            agent = Agent(ENV, learner="thesis", seed=seed).learn(episodes=at)
            agent.evaluate(100)
            agent.advise(delta)
            agent.evaluate(100)
            agent.learn(episodes=EPISODES - at).evaluate(100)
    return time.process_time() - start


def command(folder: Path, arrivals: list[int], seeds: int) -> float:
    head = f'env = "{ENV}"\nlearner = "thesis"\nseeds = {seeds}\nepisodes = {EPISODES}\neval_every = 0\n'
    conditions = [f'[[condition]]\nname = "{at}"\nadvice = "{ADVICE.as_posix()}@{at}"\n' for at in arrivals]
    (folder / "study.toml").write_text(head + "".join(conditions))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    program = [sys.executable, "-c", "from ratle.commands.study import main; main()", "study.toml"]
    subprocess.run(program, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@click.command(help=__doc__)
@click.option("--seeds", default=30)
def main(seeds: int) -> None:
    delta, arrivals = ratlec.compile_file(ADVICE), [1000, 2000]
    bare(delta, [1], 1)
    with tempfile.TemporaryDirectory() as folder:
        whole, again = (command(Path(folder), arrivals, seeds) for _ in range(2))
    loop = bare(delta, arrivals, seeds)
    click.echo(f"{seeds * len(arrivals)} runs: ratle-study {whole:.1f} s, bare loop {loop:.1f} s")
    click.echo(f"The same command with nothing left to run: {again:.1f} s")


if __name__ == "__main__":
    main()
