"""The `rules` learner's part of the closing summary: each rule's name, updates and value."""

from typing import TYPE_CHECKING, cast

from rich.table import Table

from ratle.agent import Agent

if TYPE_CHECKING:
    from ratle.commands.running.summary import Summary
    from ratle.learners.rules.learner import RulesLearner

#: Of more rules than this, the terminal shows those that were updated most.
MOST_ROWS = 200


def add_values(summary: "Summary", agent: Agent) -> None:
    if any(link.target == "reward" for link in agent.advice.links):
        summary.parts.append("Reward rules count only in training. Scores are the environment's own rewards.")
    if agent.learner_name != "rules":
        return
    values = cast("RulesLearner", agent.learner).values()
    summary.data["rule_values"] = [row._asdict() for row in values]
    shown = set(sorted(values, key=lambda row: -row.updates)[:MOST_ROWS])
    table = Table("Rule", "Updates", "Value", box=None, padding=(0, 1), pad_edge=False)
    table.columns[0].overflow = "fold"
    table.columns[1].justify = table.columns[2].justify = "right"
    for row in filter(shown.__contains__, values):
        table.add_row(row.rule, f"{row.updates:,}", f"{row.value:.6f}")
    summary.parts.append(
        table if values else "No rule advises an action, so this learner has nothing to tune."
    )
    if len(values) > len(shown):
        summary.parts.append(f"{len(values) - len(shown):,} rules with fewer updates are in refined.json.")
