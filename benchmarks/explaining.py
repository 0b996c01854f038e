"""Measures verdicts and refined advice on default runs: `python -m benchmarks.explaining`."""

import difflib
import functools
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click

import ratle
import ratlec
from benchmarks import known_rules
from benchmarks.suite import operations
from benchmarks.suite.tabular import Model
from ratle.explain.refining.header import without_header
from ratle.training import Training
from ratle.training.checkpoints.folder import RunFolder
from ratle.training.history import Plan
from ratle_ir import Delta, logic
from ratle_ir.expressions import Call, Expression, references
from ratle_ir.verify_rules import parts_of

#: The episodes that score the agent, the original and the refined advice. No run has seen them.
EPISODES, FIRST_SEED = 50, 7_000_000
#: The budget on the tasks of `known_rules`. The others train until they stop improving, unless they say.
SORTER_STEPS = 20_000
EXAMPLES = Path(__file__).parent.parent / "examples"


@dataclass(frozen=True)
class Run:
    """Scores are mean returns, of the advice under `advice-only`. Seconds are CPU time."""

    overruled: list[str]
    original: Delta
    refined: Delta  # as compiled from refined.rtl
    agent_score: float
    original_score: float
    refined_score: float
    train_seconds: float
    added_seconds: float


#: Whether a run meets the case's target, and the figure that shows it.
Check = Callable[[Run], tuple[bool, float]]


@dataclass(frozen=True)
class Case:
    advice: str
    target: str
    check: Check
    pay: Callable[..., float] | None = None  # for a task of `known_rules`
    steps: int | None = None  # of training, if it is not to stop by itself
    model: Callable[[], Model] | None = None  # for exact scores


def _tests(run: Run, rule: str) -> list[Expression]:
    parts = (part for x in run.refined.rules if x.id == rule for part in parts_of(x.body))
    return [
        part.expression if isinstance(part, logic.Test) else f"input:{part.input}"
        for part in parts
        if isinstance(part, logic.Test | logic.Flag)
    ]


def threshold_is(name: str, best: float) -> Check:
    def check(run: Run) -> tuple[bool, float]:
        (declared,) = (x for x in run.refined.inputs if x.name == name)
        match _tests(run, "Sort"):
            case [Call(_, (left, float(value)))] if left == f"input:{name}":
                return abs(value - best) <= 0.05 * (declared.high - declared.low), value
        return False, float("nan")

    return check


def antecedent_on(name: str) -> Check:
    """The rule must test just that input besides Size, and then be right on 95% of the parts."""

    def check(run: Run) -> tuple[bool, float]:
        read = sorted(references(test) for test in _tests(run, "Sort"))
        return read == sorted(
            [["input:Size"], [f"input:{name}"]]
        ) and run.refined_score >= 19, run.refined_score

    return check


def only_harmful(run: Run) -> tuple[bool, float]:
    return run.overruled == ["Harmful"], len(run.overruled)


def _short(run: Run) -> bool:
    return len(run.refined.rules) <= max(12, 3 * len(run.original.rules))


def _share_of_gain(run: Run) -> tuple[bool, float]:
    share = (run.refined_score - run.original_score) / (run.agent_score - run.original_score)
    return share >= 0.5 and run.refined_score > run.original_score and _short(run), share


def _best_level(run: Run) -> tuple[bool, float]:
    """Within 1 of the best, which is 19, and in the only line that changed."""
    old, new = (without_header(delta.sources[0].text).splitlines() for delta in (run.original, run.refined))
    level, changed = (
        run.refined.parameters[0].value,
        [line[0] for line in difflib.ndiff(old, new) if line[0] in "+-"],
    )
    return abs(level - 19) <= 1 and sorted(changed) == ["+", "-"], level


def _blackjack(run: Run) -> tuple[bool, float]:
    statements = sum(len(rule.body) for rule in run.refined.rules)
    return run.refined_score >= -0.05 and statements <= 8, run.refined_score


def _sorting(condition: str) -> str:
    return f"{known_rules.VOCABULARY}RULE Sort: IF {condition} THEN Keep ELSE Scrap END"


CASES = {
    "threshold": Case(
        _sorting("Size > 0.3"), "0.6 ± 0.05", threshold_is("Size", 0.6), known_rules.size_decides
    ),
    "soft-threshold": Case(
        _sorting("Weight < 240"), "160 ± 10", threshold_is("Weight", 160), known_rules.weight_pays
    ),
    "boolean-antecedent": Case(
        _sorting("Size > 0.4"), "AND Dry; 19 of 20", antecedent_on("Dry"), known_rules.large_and_dry
    ),
    "real-antecedent": Case(
        _sorting("Size > 0.4"), "AND Weight; 19 of 20", antecedent_on("Weight"), known_rules.large_and_light
    ),
    "harmful-sorter": Case(
        known_rules.VOCABULARY + known_rules.MIXED_ADVICE, "1 overruled", only_harmful, known_rules.three_ways
    ),
    "mountain_car_mixed": Case("", "1 overruled", only_harmful),
    "cart_pole": Case("", "475", lambda run: (run.refined_score >= 475 and _short(run), run.refined_score)),
    "mountain_car": Case(
        "",
        "above the original",
        lambda run: (run.refined_score > run.original_score and _short(run), run.refined_score),
    ),
    "lunar_lander": Case("", "0.5 of the agent's gain", _share_of_gain),
    "inventory": Case("", "19 ± 1, in one changed line", _best_level, steps=20_000),
    "blackjack": Case("", "-0.050 in 8 statements", _blackjack, steps=300_000, model=operations.blackjack),
}


def measure(name: str, seed: int, home: Path) -> Run:
    """Train as `ratle-run` does by default, unless the run is there already, and then sum it up."""
    case, path = CASES[name], home / f"{name}-{seed}"
    original = (
        ratlec.compile_text(case.advice) if case.advice else ratlec.compile_file(EXAMPLES / f"{name}.rtl")
    )
    env = functools.partial(known_rules.Sorter, case.pay) if case.pay else str(original.environment)
    agent = ratle.Agent.load(path, env) if path.exists() else ratle.Agent(env, seed=seed)
    agent.advise(original)
    with RunFolder(path) if path.exists() else RunFolder.create(path) as folder:
        training = Training(agent, Plan(steps=SORTER_STEPS if case.pay else case.steps), folder)
        outcome = training.run()
        start = time.process_time()
        from ratle.commands.running.explaining import look_back, tell
        from ratle.commands.running.summary import sum_up

        flags: Any = SimpleNamespace(explain=False, prune=False)
        found, outcome = look_back(training, outcome, flags)
        verdicts = sum_up(training, outcome, lambda x: tell(x, found, training, outcome, flags)).data["rules"]
        added = time.process_time() - start
    refined = ratlec.compile_file(path / "refined.rtl")
    players = [agent, *(ratle.Agent(env, learner="advice-only") for _ in range(2))]
    players[1].advise(original)
    players[2].advise(refined)
    own, before, after = (_score(case, player) for player in players)
    overruled = [verdict["rule"] for verdict in verdicts if verdict["verdict"] == "overruled"]
    return Run(overruled, original, refined, own, before, after, agent.history.cpu_seconds, added)


def _score(case: Case, agent: ratle.Agent) -> float:
    if case.model is None:
        return float(agent.evaluate(EPISODES, FIRST_SEED).mean())
    model = case.model()
    return model.value(lambda: [int(agent.predict(seen)[0]) for seen in model.observations])


def _report(name: str, runs: list[Run]) -> str:
    passes, figures = zip(*map(CASES[name].check, runs), strict=True)
    timely = sum(run.added_seconds <= max(2, run.train_seconds) for run in runs)

    def spread(values: list[float]) -> str:
        return f"{statistics.median(values):.4g} ({min(values):.4g} to {max(values):.4g})"

    scores = ("original_score", "agent_score", "refined_score", "train_seconds", "added_seconds")
    return "\n".join(
        [
            f"{name}: {sum(passes)} of {len(runs)} meet the target ({CASES[name].target}), {timely} in time",
            f"  figures         {' '.join(f'{figure:.3g}' for figure in figures)}",
            *(f"  {key:<15} {spread([getattr(run, key) for run in runs])}" for key in scores),
            f"  rules           {spread([len(run.refined.rules) for run in runs])}",
        ]
    )


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--seeds", default=10, help="How many seeds, from --first-seed up.")
@click.option("--first-seed", default=0)
@click.option("--keep", type=click.Path(path_type=Path), help="Keep the runs here, and reuse those it has.")
def main(names: tuple[str, ...], seeds: int, first_seed: int, keep: Path | None) -> None:
    """Each run has a process of its own, so that the time it adds includes its imports."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["ratle.commands.running.main"])
    with tempfile.TemporaryDirectory() as scratch, context.Pool(1, maxtasksperchild=1) as pool:
        for name in names or CASES:
            jobs = [(name, first_seed + at, keep or Path(scratch)) for at in range(seeds)]
            click.echo(_report(name, pool.starmap(measure, jobs, chunksize=1)))


if __name__ == "__main__":
    main()
