"""The results as Markdown tables, each written between its two markers in the docs page."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.advice.ours import CASES, OTHERS, SCALES
from benchmarks.protocol import TASKS

Runs = list[dict[str, Any]]
NAMES = {
    "advice": "RATLE, with advice",
    "none": "RATLE, no advice",
    "sb3-ppo": "Stable-Baselines3 PPO",
    "sb3-dqn": "Stable-Baselines3 DQN",
    "sb3-dqn-guided": "That DQN, exploring by the rule",
    "rejax-dqn": "rejax DQN",
}
PEERS = list(NAMES)[2:]
TITLES = [task.partition("-")[0] for task in CASES]


class Results(defaultdict[tuple[str, str], Runs]):
    """The runs of each method or condition, on each task."""

    def __init__(self, folder: Path) -> None:
        super().__init__(list)
        for path in sorted(folder.glob("*.json")):
            method, task, _ = path.stem.split("_")
            self[method, task].append(json.loads(path.read_text()))


def cost(runs: Runs, unit: str = "step") -> tuple[float, bool]:
    """The median steps or seconds to solve, and whether that is only a lower bound."""
    spent = {"step": "step", "seconds": "train_seconds"}[unit]
    solved = [run[f"solved_{unit}"] for run in runs]
    bounds = [
        run["evaluations"][-1][spent] if at is None else at for run, at in zip(runs, solved, strict=True)
    ]
    return median(bounds), math.isinf(median(math.inf if at is None else at for at in solved))


def _cell(runs: Runs, unit: str = "step") -> str:
    if not runs:
        return "n/a"
    value, bound = cost(runs, unit)
    solved = sum(run["solved_step"] is not None for run in runs)
    text = f"{value:,.0f}" if unit == "step" else f"{value:.2f}"
    return "> " * bound + text + (f" ({solved}/{len(runs)})" if solved < len(runs) else "")


def _ratio(runs: Runs, reference: float, unit: str = "step") -> str:
    value, bound = cost(runs, unit)
    return "> " * bound + f"{value / reference:.2f}" if reference else f"{value:,.0f} against 0"


def _table(head: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    head = list(head)
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


def _across(title: str, cell: Callable[[str], str]) -> list[str]:
    return [title, *map(cell, CASES)]


def _race(results: Results, unit: str) -> str:
    rows = [[name, *(_cell(results[method, task], unit) for task in CASES)] for method, name in NAMES.items()]

    def against(methods: list[str]) -> Callable[[str], str]:
        def cell(task: str) -> str:
            best = min(cost(results[method, task], unit)[0] for method in methods if results[method, task])
            return _ratio(results["advice", task], best, unit)

        return cell

    rows.append(_across("**With advice ÷ the best peer**", against(PEERS)))
    rows.append(_across("**With advice ÷ no advice**", against(["none"])))
    return _table([f"Median {'steps' if unit == 'step' else 'CPU seconds'} to solve", *TITLES], rows)


def _holding(results: Results) -> str:
    def count(test: Callable[[dict[str, Any], float], bool]) -> Callable[[str], str]:
        return lambda task: str(sum(test(run, TASKS[task].threshold) for run in results["advice", task]))

    def middle(method: str, key: str) -> Callable[[str], str]:
        return lambda task: f"{median(run[key] for run in results[method, task]):.0f}"

    def kept(run: dict[str, Any], threshold: float) -> bool:
        floor = run["alone"] - (threshold - run["random"]) / 10
        return min(row["mean_return"] for row in run["evaluations"]) >= floor

    rows = [
        _across("The advice alone scores", middle("advice", "alone_fresh")),
        _across("Seeds with no evaluation below the floor", count(kept)),
        _across("The agent scores, at the target's steps", middle("advice", "saved")),
        _across(
            "Seeds that surpass then", count(lambda run, bar: run["saved"] >= max(bar, run["alone_fresh"]))
        ),
        _across("The agent scores, at five times those", middle("advice", "saved_late")),
        _across(
            "Seeds that surpass then",
            count(lambda run, bar: run["saved_late"] >= max(bar, run["alone_fresh"])),
        ),
        _across("An agent that solved it with no advice scores", middle("none", "before_advice")),
        _across("and then, given the advice and more training", middle("none", "after_advice")),
    ]
    return _table(["", *TITLES], rows)


def _variations(results: Results) -> str:
    def versus(condition: str, reference: str) -> Callable[[str], str]:
        def cell(task: str) -> str:
            steps, runs = cost(results[reference, task])[0], results[condition, task]
            return _cell(runs) + (f", {_ratio(runs, steps)}x" if steps else "")

        return cell

    rows = [
        _across("Reversed advice, against none", versus("reversed", "none")),
        _across("Advice in mid-training, against none", versus("midway", "none")),
        *(
            _across(f"{name.replace('-', ' ').capitalize()}, against plain", versus(name, "advice"))
            for name in SCALES
        ),
    ]
    route = [_cell(results[condition, "Commute"]) for condition in ("advice", "none")]
    return _table(["Median steps to solve", *TITLES], rows) + (
        f"\n\nThe better route takes {route[0]} steps to find with the advice, and {route[1]} without."
    )


def _scores(runs: Runs) -> list[str]:
    return [f"{median(scores):.2f}" for scores in zip(*(run["scores"] for run in runs), strict=True)]


def _pengo(results: Results) -> str:
    rows = [[NAMES[condition], *_scores(results[condition, "Pengo"])] for condition in ("advice", "none")]
    return _table(["Median return after", "0 episodes", "1,000", "3,000"], rows)


def _others(results: Results) -> str:
    rows = []
    for name, (_, _, steps) in OTHERS.items():
        alone = median(run["alone"] for run in results["advice", name])
        scores = (" → ".join(_scores(results[condition, name])) for condition in ("advice", "none"))
        rows.append([name, f"{steps // 5:,} → {steps:,}", f"{alone:.2f}", *scores])
    return _table(["Median return", "After steps", "Advice alone", "With advice", "No advice"], rows)


def _speed(results: Results) -> str:
    own = results["speed", "throughput"][0]["steps_per_second"]
    peers = {
        method: results[method, "throughput"][0]["steps_per_second"] for method in ("rejax-dqn", "sb3-dqn")
    }
    rates = [[NAMES[method], f"{rate:,.0f}", f"{own / rate:.1f}"] for method, rate in peers.items()]
    sizes = [
        [f"{row['rules']:,}", f"{row['links']:,}", f"{row['predict_us']:.1f}", f"{row['step_us']:,.0f}"]
        for row in results["speed", "rules"][0]["rows"]
    ]
    return "\n\n".join(
        [
            _table(["Training", "Steps a second", "RATLE ÷ it"], [["RATLE", f"{own:,.0f}", ""], *rates]),
            _table(["Rules", "Links", "`predict`, µs", "A training step, µs"], sizes),
            f"A default run of a million steps peaks at {results['speed', 'memory'][0]['megabytes']:.0f} MB.",
        ]
    )


def publish(results: Results, page: Path) -> str:
    """Rewrite the page's tables, and return them."""
    tables = {
        "steps": _race(results, "step"),
        "seconds": _race(results, "seconds"),
        "holding": _holding(results),
        "variations": _variations(results),
        "pengo": _pengo(results),
        "others": _others(results),
        "speed": _speed(results),
    }
    marked = re.compile(r"<!-- (\w+) -->.*?<!-- end -->", re.DOTALL)
    text = marked.sub(
        lambda found: f"<!-- {found[1]} -->\n{tables[found[1]]}\n<!-- end -->", page.read_text("utf-8")
    )
    page.write_text(text, "utf-8")
    return "\n\n".join(tables.values())
