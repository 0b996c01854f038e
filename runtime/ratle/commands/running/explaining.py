"""What a finished run says of its advice: the verdicts, the files for the teacher, and --prune."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rich.table import Column, Table
from rich.text import Text

import ratle_ir
from ratle.agent import Agent
from ratle.commands.running.options import Options
from ratle.commands.running.progress import counted, score
from ratle.explain import wording
from ratle.explain.network_policy import AgentPolicy
from ratle.explain.review import Review, review
from ratle.explain.verdicts import Verdict, each_rule
from ratle.report import report
from ratle.training import Outcome, Training
from ratle.training.checkpoints.folder import write_file

if TYPE_CHECKING:
    from ratle.commands.running.summary import Summary

#: The most rules in the summary's table. The report and --json have them all.
MOST_ROWS = 20
#: How much of its usual time refinement takes with --explain.
THOROUGH = 4.0
_COLOURS = {"kept": "green", "overruled": "red", "never fired": "dim", "untested": "dim"}


def look_back(training: Training[Agent], outcome: Outcome, options: Options) -> tuple[Review, Outcome]:
    """Review the advice, and prune it if asked: then the agent is saved and scored again."""
    agent, thorough = training.agent, options.explain
    found = review(
        AgentPolicy(agent),
        worth=thorough,
        episodes=training.plan.eval_episodes,
        care=THOROUGH if thorough else 1.0,
    )
    if options.prune and (gone := agent.prune(training.plan.eval_episodes)):
        return replace(found, pruned=tuple(verdict.rule for verdict in gone)), training.finish()
    return found, outcome


def tell(
    summary: "Summary", found: Review, training: Training[Agent], outcome: Outcome, options: Options
) -> None:
    assert training.folder
    folder, refinement = training.folder.path, found.refinement
    write_file(folder / "trained.json", ratle_ir.dumps(training.agent.network.trained()).encode())
    write_file(folder / "refined.json", ratle_ir.dumps(refinement.advice).encode())
    page = report(
        AgentPolicy(training.agent), found, outcome, training.agent.learner_name, training.threshold
    )
    write_file(folder / "report.html", page.encode())

    summary.data["rules"] = [verdict.as_json() for verdict in found.verdicts]
    if found.verdicts:
        summary.data["refined"] = refinement.as_json()
        if (
            "rule_values" not in summary.data
            or options.explain
            or not all(x.exact for x in found.given.rules)
        ):
            summary.parts += _tables(found.verdicts)
            if len(found.verdicts) > MOST_ROWS:
                rules = each_rule(found.verdicts)
                summary.parts.append(f"Of all {len(rules):,} rules: {wording.tally(rules)}.")
        summary.parts += _refined(found, folder) if training.agent.learner.learns and outcome.steps else []
    if options.prune:
        summary.data["pruned"] = list(found.pruned)
        names = [verdict.name for verdict in each_rule(found.verdicts) if verdict.rule in found.pruned]
        listed = ", ".join(names[:MOST_ROWS]) + ", ..." * (len(names) > MOST_ROWS)
        summary.parts.append(
            f"Pruned {counted(len(names), 'rule')}: {listed}" if names else "Nothing to prune."
        )
    summary.closing.append(f"Report: {folder / 'report.html'}")


def _tables(verdicts: list[Verdict]) -> list[Table | str]:
    behaviour = _table("Rule", "Verdict", "Fires", "Followed", "Weighted", "Strength")
    behaviour.columns[1].justify = "left"
    worth = _table("Change in return", "If obeyed", "If removed")
    shown = [verdicts[at] for at in wording.most_urgent(verdicts, MOST_ROWS)]
    for verdict in shown:
        name, outcome = (
            Text(wording.title(verdict)),
            Text(verdict.verdict, _COLOURS.get(verdict.verdict, "yellow")),
        )
        shares = map(wording.share, (verdict.fires, verdict.followed, verdict.followed_weighted))
        behaviour.add_row(name, outcome, *shares, wording.strength(verdict))
        if verdict.worth:
            worth.add_row(name, *map(wording.change, (verdict.worth.obeyed, verdict.worth.removed)))
    remarks = ((verdict, wording.remark(verdict)) for verdict in shown)
    notes = [
        f"{x.name}: {x.verdict}{' ' if x.outvoted_by else ', but '}{text}." for x, text in remarks if text
    ]
    notes += wording.caveats(shown)
    return [behaviour, *["\n".join(notes)] * bool(notes), *[worth] * bool(worth.row_count)]


def _table(first: str, *headings: str) -> Table:
    columns = (Column(heading, justify="right", no_wrap=True) for heading in headings)
    return Table(Column(first, overflow="fold"), *columns, box=None, padding=(0, 1), pad_edge=False)


def _refined(found: Review, folder: Path) -> list[str]:
    refinement = found.refinement
    if not refinement.changed:
        return ["No change to the advice was shown to score better."]
    suffix = ".soar" if any(rule.exact for rule in refinement.advice.rules) else ".rtl"
    command = shlex.join(["ratlec", str(folder / "refined.json"), "-o", f"refined{suffix}"])
    if refinement.mean_return is None or refinement.original_return is None:
        return [f"To read the refined advice: {command}"]
    scores = f"{score(refinement.mean_return)} alone, and the original {score(refinement.original_return)}"
    return [f"The refined advice scores {scores}.\nTo read it: {command}"]
