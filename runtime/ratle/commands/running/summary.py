"""The one place where a finished run is summed up: for the reader, for --json, and in its folder."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TextIO

from rich.console import Console, RenderableType
from rich.table import Table

from ratle.agent import Agent
from ratle.commands.running.progress import counted, cut, score
from ratle.commands.running.values import add_values
from ratle.envs.making import runs_code
from ratle.envs.task import stated_limit
from ratle.training import Evaluation, Outcome, Training
from ratle.training.scoring import margin_of

_ENDINGS = {
    "budget": "Reached the budget",
    "target": "Reached the target return",
    "solved": "Solved the task and stopped improving",
    "levelled": "Stopped improving",
    "fixed": "This learner doesn't learn, so it stopped",
    "stopped": "Stopped",
}


@dataclass
class Summary:
    """`data` is what --json prints. `parts` are shown in order, and then `closing`, as plain text."""

    data: dict[str, Any]
    parts: list[RenderableType] = field(default_factory=list)
    closing: list[str] = field(default_factory=list)

    def add_files(self, paths: dict[str, str]) -> None:
        self.data |= paths
        self.closing[:0] = [f"Wrote {path}" for path in paths.values()]

    def show(self, stream: TextIO) -> None:
        console = Console(file=stream, markup=False, highlight=False, emoji=False)
        for part in (*self.parts, "\n".join(self.closing)):
            console.print()
            console.print(part, soft_wrap=isinstance(part, str))


def sum_up(
    training: Training[Agent], outcome: Outcome, add_review: Callable[[Summary], None] | None = None
) -> Summary:
    """A stopped run must exit at once, so it has no review of its advice."""
    assert training.folder
    agent, folder = training.agent, training.folder.path
    facts = {
        "environment": agent.task.name,
        "learner": agent.learner_name,
        "seed": agent.seed,
        "out": str(folder),
        "rules": None,
    }
    summary = Summary(outcome.to_json() | facts, [_headline(outcome)])
    if outcome.evaluations:
        summary.parts.append(_scores(training, outcome))
    add_values(summary, agent)
    if add_review:
        add_review(summary)
    summary.closing += _cuts(training, outcome) + _next_steps(training, outcome)
    return summary


def _headline(outcome: Outcome) -> str:
    if not outcome.steps and outcome.reason != "stopped":
        return "Evaluated without training."
    spent = f"{counted(outcome.episodes, 'episode')}, {outcome.train_seconds:.1f} s of training"
    return f"{_ENDINGS[outcome.reason]} after {counted(outcome.steps, 'step')} ({spent})."


def _scores(training: Training[Agent], outcome: Outcome) -> Table:
    first, last, history = outcome.evaluations[0], outcome.evaluations[-1], training.agent.history
    table = Table("Mean reward per episode", "", "", box=None, padding=(0, 1), pad_edge=False)
    table.columns[1].justify = "right"
    start = "At the start" if not first.step else f"At step {first.step:,}"
    advised = "" if first.step else "with the advice" if first.arrivals else "untrained"
    table.add_row(start, score(first.mean_return), ", ".join(filter(None, (_basis_of(first), advised))))
    if last is not first:
        news = "" if last.arrivals == len(history.arrivals) else ", before the last advice"
        table.add_row(f"At step {last.step:,}", score(last.mean_return), _basis_of(last) + news)
    if (final := outcome.final_return) is not None:
        episodes = counted(len(outcome.final_returns), "new episode")
        table.add_row(
            "The saved agent", score(final), _basis(outcome.final_margin, episodes, outcome.final_cut_at)
        )
    if training.threshold is not None:
        table.add_row(
            "Counts as solved" if training.plan.target_return is None else "Target", score(training.threshold)
        )
    return table


def _basis_of(row: Evaluation) -> str:
    return _basis(margin_of(row), counted(row.eval_episodes, "episode"), row.cut_at)


def _basis(margin: float | None, episodes: str, cut_at: int | None) -> str:
    """What a score rests on. Episodes that were all alike give no interval: the next might differ."""
    where = f"{cut(cut_at).lstrip()} of" if cut_at else "on"
    if margin == 0:
        return f"{where} each of {episodes}"
    return f"{where} {episodes}" if margin is None else f"± {score(margin)} {where} {episodes}"


def _cuts(training: Training[Agent], outcome: Outcome) -> list[str]:
    if outcome.final_cut_at:
        return [
            "Whole episodes would have taken longer than training did. --eval-episodes K plays K of them."
        ]
    agent = training.agent
    if (
        training.scorer.longest < agent.episode_limit
        or agent.settings.episode_limit
        or stated_limit(agent.task.eval_env)
    ):
        return []
    return [
        f"The environment states no time limit, so episodes were cut after {agent.episode_limit:,} steps. "
        "--set episode_limit=N changes that."
    ]


def _next_steps(training: Training[Agent], outcome: Outcome) -> list[str]:
    assert training.folder
    folder, source = training.folder.path, training.agent.task.source
    again = ["ratle-run", "--resume", str(folder)]
    if isinstance(source, str) and runs_code(source):
        again += ["--env", source]
    lines = [
        f"Not given yet: {x.name}, due after {x.at:,} {training.plan.unit}" for x in training.plan.lessons
    ]
    lines.append(f"Saved in {folder}")
    if outcome.reason == "stopped":
        lines.append(f"To carry on:   {shlex.join(again)}")
        lines.append(f"For a report:  {shlex.join(again)} --steps 0")
    elif training.agent.learner.learns:
        more = (
            f"--{training.plan.unit} +{max(training.count, 10_000 if training.plan.unit == 'steps' else 100)}"
        )
        lines.append(f"To train more: {shlex.join(again)} {more}")
    return lines
