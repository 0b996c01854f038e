"""Spreads the runs that a study still lacks over this machine's cores, or over a Dask cluster."""

import functools
import itertools
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import joblib

import ratle_ir
from ratle.envs.making import note
from ratle.study import StudyError
from ratle.study.file import Study, suggest
from ratle.study.plan import Plan, blame
from ratle.study.results import Results
from ratle.study.runs import Job, Run, digest, measure, work
from ratle.study.store import open_store
from ratle.study.tasks import close_kept

#: Told how many runs are finished, and of how many: at the start, and after each job.
Progress = Callable[[int, int], None]
#: How many jobs a scheduler is given beyond those that its workers can start at once.
BACKLOG = 500


def execute(
    study: Study,
    plans: dict[str, Plan],
    out: Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = lambda done, total: None,
) -> Results:
    """Make the runs that `out` doesn't hold yet. Where and in what order has no effect on the numbers."""
    wanted = {(plan.branch.key, seed): plan for plan in plans.values() for seed in plan.seeds}
    if single := next((plan for plan in plans.values() if plan.single), None):
        workers, scheduler = 1, None
        note(f"`{single.setup.env}` can exist only once, so the runs are made here, one after another")
    with ExitStack() as stack, open_store(out) as store:
        stack.callback(close_kept)
        stored = {plan.branch.key: store.seeds(plan.branch.key) for plan in plans.values()}
        missing = [(plan, seed) for (key, seed), plan in wanted.items() if seed not in stored[key]]
        done = len(wanted) - len(missing)
        if missing:
            _rehearse(study, {plan.name: plan for plan, _ in missing}.values())
            progress(done, len(wanted))
            source = _on_cluster(missing, scheduler) if scheduler else _here(missing, workers)
            with closing(source):
                for runs in source:
                    store.add(runs)
                    progress(done := done + len(runs), len(wanted))
        return Results(study, plans, {x.name: store.scores(x.branch.key, x.seeds) for x in plans.values()})


def _rehearse(study: Study, plans: Iterable[Plan]) -> None:
    """Take a step of each plan here, so that faults show at once and workers find the kernels compiled."""
    for plan in plans:
        with blame(plan.name), plan.setup.agent(plan.seeds[0]) as agent:
            for event in plan.events:
                if event.advice:
                    agent.advise(ratle_ir.loads(plan.advice[event.advice]))
            agent.learn(1)
            known = measure(agent.play(1, plan.setup.eval_seed, horizon=1))
            for x in study.comparison:
                if plan.restartable and plan.name in (x.condition, x.against) and x.statistic not in known:
                    raise StudyError(f"it has no statistic `{x.statistic}`; {suggest(x.statistic, known)}")


def jobs_for(missing: list[tuple[Plan, int]], workers: int) -> list[Job]:
    """Conditions that begin alike share a job, unless that would leave workers idle. Long jobs go first."""
    groups: dict[Any, list[Plan]] = defaultdict(list)
    starts = {plan.name: plan for plan, _ in missing}
    start = {name: _start(plan) for name, plan in starts.items()}
    for plan, seed in missing:
        groups[seed, start[plan.name]].append(plan)
    work = [(seed, plans) for (seed, _), plans in groups.items()]
    if len(work) < workers:
        work = [(seed, [plan]) for plan, seed in missing]
    work.sort(key=lambda job: -sum(plan.budget for plan in job[1]))
    return [
        Job(
            plans[0].setup,
            seed,
            tuple(plan.branch for plan in plans),
            {key: text for plan in plans for key, text in plan.advice.items()},
        )
        for seed, plans in work
    ]


def _start(plan: Plan) -> str:
    """What is the same for plans whose first stretch of training is."""
    if not plan.restartable:  # Such an environment may remember, and a copy of the agent shares it.
        return plan.branch.key
    first = [event for event in plan.events if event.at == 0] + [x for x in plan.events if x.at][:1]
    return digest([vars(plan.setup), first])


def _here(missing: list[tuple[Plan, int]], workers: int | None) -> Generator[list[Run]]:
    cores = min(workers or joblib.cpu_count(), len(missing))
    parallel = joblib.Parallel(
        cores,
        return_as="generator_unordered",
        batch_size=1,
        initializer=_serve,
        initargs=(_parents_pipe()[0],),
    )
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="joblib")  # It counts the jobs that Ctrl-C cancels.
            yield from parallel(map(joblib.delayed(work), jobs_for(missing, cores)))
    except BrokenExecutor:
        raise StudyError("a worker was killed, by a crash in the environment or by lack of memory") from None


@functools.cache
def _parents_pipe() -> tuple[Connection, Connection]:
    """Workers read from it. Nothing is ever sent, and any system closes it when this process ends."""
    return multiprocessing.Pipe(duplex=False)


def _serve(parent: Connection) -> None:
    """Leave Ctrl-C and standard output to the parent, and don't outlive it."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            parent.recv_bytes()
        os._exit(1)

    sys.stdout = sys.stderr
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(missing: list[tuple[Plan, int]], address: str) -> Generator[list[Run]]:
    try:
        import distributed
    except ImportError:
        raise StudyError("a cluster needs Dask: install RATLE with its `dask` extra") from None
    dask: Any = distributed
    try:
        client = dask.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StudyError(f"can't reach a Dask scheduler at `{address}`: {error}") from None
    with client:
        threads = sum(client.nthreads().values())
        futures = (client.submit(work, job, pure=False) for job in jobs_for(missing, threads))
        finished = dask.as_completed(itertools.islice(futures, threads + BACKLOG), loop=client.loop)
        try:
            for future in finished:
                yield future.result()
                finished.update(itertools.islice(futures, 1))
        except (dask.KilledWorker, dask.CancelledError, OSError) as error:
            raise StudyError(f"the cluster at `{address}` failed: {error}") from None
