"""What a finished run says of its advice: the verdicts, the files for the teacher, and --prune."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rich.table import Table
from rich.text import Text

import ratle_ir
import ratlec
from ratle.checkpoints.folder import write_file
from ratle.commands.running.options import Options
from ratle.commands.running.progress import counted, score
from ratle.explain import wording
from ratle.explain.review import Review, review
from ratle.explain.verdicts import Verdict
from ratle.explain.worth import EPISODES
from ratle.report import Tools, report
from ratle.training import Outcome, Training
from ratlec.render import draw

if TYPE_CHECKING:
    from ratle.commands.running.summary import Summary

#: The most rules in the summary's table. The report and --json have them all.
MOST_ROWS = 20
#: How much of its usual time refinement takes after Ctrl-C, and with --explain.
HASTE, THOROUGH = 0.15, 4.0
_COLOURS = {"kept": "green", "changed": "yellow", "overruled": "red", "never fired": "dim"}


def look_back(training: Training, outcome: Outcome, options: Options) -> tuple[Review, Outcome]:
    """Review the advice, and prune it if asked: then the agent is saved and scored again."""
    agent, stopped = training.agent, outcome.reason == "stopped"
    thorough = options.explain and not stopped
    found = review(
        agent,
        ratlec.rebuild,
        worth_episodes=max(EPISODES, training.plan.eval_episodes) if thorough else 0,
        care=HASTE if stopped else THOROUGH if thorough else 1.0,
    )
    if options.prune and not stopped and (gone := agent.prune()):
        return replace(found, pruned=tuple(verdict.rule for verdict in gone)), training.finish()
    return found, outcome


def tell(summary: "Summary", found: Review, training: Training, outcome: Outcome, options: Options) -> None:
    assert training.folder
    folder, refinement = training.folder.path, found.refinement
    write_file(folder / "trained.json", ratle_ir.dumps(training.agent.network.trained()).encode())
    write_file(folder / "refined.json", ratle_ir.dumps(refinement.advice).encode())
    tools = Tools(draw, ratlec.decompile)
    page = report(training.agent, found, outcome, tools, training.threshold)
    write_file(folder / "report.html", page.encode())

    summary.data["rules"] = [verdict.as_json() for verdict in found.verdicts]
    if found.verdicts:
        summary.data["refined"] = refinement.as_json()
        summary.parts.append(_table(found.verdicts))
        summary.parts += _refined(found, folder)
    if options.prune:
        summary.data["pruned"] = list(found.pruned)
        names = [verdict.name for verdict in found.verdicts if verdict.rule in found.pruned]
        listed = ", ".join(names[:MOST_ROWS]) + ", ..." * (len(names) > MOST_ROWS)
        summary.parts.append(
            f"Pruned {counted(len(names), 'rule')}: {listed}" if names else "Nothing to prune."
        )
    summary.closing.append(f"Report: {folder / 'report.html'}")


def _table(verdicts: list[Verdict]) -> Table:
    table = Table(box=None, padding=(0, 1), pad_edge=False, caption_justify="left", caption_style="none")
    table.add_column("Rule", overflow="fold")
    table.add_column("Verdict", no_wrap=True)
    worth = ["If obeyed", "If removed"] if verdicts[0].worth else []
    for heading in ("Fires", "Followed", "Weighted", "Strength", *worth):
        table.add_column(heading, justify="right", no_wrap=not worth)
    for verdict in (verdicts[at] for at in wording.most_urgent(verdicts, MOST_ROWS)):
        shares = map(wording.share, (verdict.fires, verdict.followed, verdict.followed_weighted))
        changes = map(wording.change, (verdict.worth.obeyed, verdict.worth.removed) if verdict.worth else ())
        outcome = Text(verdict.verdict, _COLOURS[verdict.verdict])
        table.add_row(Text(verdict.name), outcome, *shares, wording.strength(verdict), *changes)
    if len(verdicts) > MOST_ROWS:
        table.caption = f"{MOST_ROWS} of {len(verdicts):,} rules: {wording.tally(verdicts)}"
    return table


def _refined(found: Review, folder: Path) -> list[str]:
    refinement = found.refinement
    if not refinement.changed:
        return []
    suffix = ".soar" if any(rule.exact for rule in refinement.advice.rules) else ".rtl"
    command = shlex.join(["ratlec", str(folder / "refined.json"), "-o", f"refined{suffix}"])
    if refinement.mean_return is None or refinement.original_return is None:
        return [f"To read the refined advice: {command}"]
    scores = f"{score(refinement.mean_return)} alone, and the original {score(refinement.original_return)}"
    return [f"The refined advice scores {scores}.\nTo read it: {command}"]
