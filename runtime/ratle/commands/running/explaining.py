"""What a finished run says of its advice: the verdicts, the files for the teacher, and --prune."""

import itertools
from contextlib import suppress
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
from ratle.training.checkpoints.folder import write_file, writing
from ratle_ir import Delta, RatleError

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
    text = _write_refined(folder, refinement.advice)
    page = report(
        AgentPolicy(training.agent), found, outcome, training.agent.learner_name, training.threshold
    )
    write_file(folder / "report.html", page.encode())

    summary.data["rules"] = [verdict.as_json() for verdict in found.verdicts]
    if found.verdicts or refinement.changed:
        summary.data["refined"] = refinement.as_json()
    only_values = "rule_values" in summary.data and all(x.exact for x in found.given.rules)
    if found.verdicts and (options.explain or not only_values):
        summary.parts += _tables(found.verdicts)
        if len(found.verdicts) > MOST_ROWS:
            rules = each_rule(found.verdicts)
            summary.parts.append(f"Of all {len(rules):,} rules: {wording.tally(rules)}.")
    if refinement.changed or (found.verdicts and training.agent.learner.learns and outcome.steps):
        summary.parts.append(_refined(found, text or folder / "refined.json"))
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


def _write_refined(folder: Path, advice: Delta) -> Path | None:
    """Write refined.json and its source files, and return the main one.

    A file that has been edited since a run wrote it stays, and the new ones get a number: `refined-2.rtl`.
    """
    record, written = folder / "refined.json", set[bytes]()
    with suppress(RatleError):
        written = {source.text.encode() for source in ratle_ir.load(record).sources}

    def is_free(path: Path) -> bool:
        return not path.exists() or (path.is_file() and path.read_bytes() in written)

    stems = itertools.chain(["refined"], (f"refined-{number}" for number in itertools.count(2)))
    choices = ([(folder / source.name).with_stem(stem) for source in advice.sources] for stem in stems)
    with writing(folder):
        paths = next(paths for paths in choices if all(map(is_free, paths)))
    for path, source in zip(paths, advice.sources, strict=True):
        write_file(path, source.text.encode())
    write_file(record, ratle_ir.dumps(advice).encode())
    return paths[0] if paths else None


def _refined(found: Review, path: Path) -> str:
    refinement = found.refinement
    if not refinement.changed:
        return "No change to the advice was shown to score better."
    if refinement.mean_return is None or refinement.original_return is None:
        return f"The refined advice is in {path}"
    other = "the original" if found.given.rules else "random play"
    scores = f"{score(refinement.mean_return)} alone, and {other} {score(refinement.original_return)}"
    return f"The refined advice scores {scores}.\nIt is in {path}"
