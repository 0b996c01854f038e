"""Plain CMA-ES over the rough advice's PARAMs. It learns nothing else, and ships its distribution's mean."""

import itertools

import cma
import numpy as np

import ratle
import ratlec
from benchmarks.peers.settings import PARAM, Settings
from benchmarks.protocol import Counted, Referee, Score
from benchmarks.suite import runs
from benchmarks.suite.tasks import ADVICE, Task
from ratle_ir import Delta


def _rewritten(text: str, shares: np.ndarray) -> Delta:
    """The advice with each PARAM so far along its range."""
    places = iter(shares)
    text = PARAM.sub(lambda x: f"{x[1]}{np.interp(next(places), (0, 1), (float(x[3]), float(x[4])))}", text)
    return ratlec.compile_text(text.replace('USE "', f'USE "{ADVICE.as_posix()}/'))


def train(task: Task, settings: Settings, referee: Referee) -> None:
    """A generation's candidates share their seeds: as many episodes as gave the first one `steps` steps."""
    text, used = task.source("rough").read_text("utf-8"), referee.experience
    start = [(float(x[2]) - float(x[3])) / (float(x[4]) - float(x[3])) for x in PARAM.finditer(text)]
    options = {"bounds": [0, 1], "seed": referee.run.seed + 1, "verbose": -9}
    # The library needs two dimensions, so a single PARAM gets a second that does nothing.
    search = cma.CMAEvolutionStrategy(start + [0.5] * (len(start) == 1), settings["spread"], options)
    envs, seeds = (
        (task.make(), Counted(task.make(), used)),
        itertools.count(referee.run.seed * 10**7 + 2**30, 1000),
    )

    def follower(shares: np.ndarray) -> ratle.Agent:
        agent = ratle.Agent(envs[0], eval_env=envs[1], learner="advice-only")
        agent.advise(_rewritten(text, shares))
        return agent

    def score() -> Score:
        return runs.scorer(task, runs.alone(task, _rewritten(text, search.result.xfavorite)), referee)()

    while not referee.finished:
        if referee.is_due():
            referee.evaluate(score)
            continue
        candidates, seed, enough, returns = search.ask(), next(seeds), used.steps + settings["steps"], []
        first, *others = map(follower, candidates)
        while used.steps < enough:
            returns.extend(first.evaluate(1, seed + len(returns)))
        means = [np.mean(returns), *(other.evaluate(len(returns), seed).mean() for other in others)]
        search.tell(candidates, [-mean for mean in means])
