"""Writes a delta's rules, with their values, as a file that Soar loads."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

from ratle_ir import Delta, RatleError
from ratle_ir.collector import collector_paused
from ratlec.diagnostics import CompileError
from ratlec.report import Fault, Report
from ratlec.soar.facts import flatten
from ratlec.soar.parser import Production, reparse
from ratlec.soar.printer import productions_for
from ratlec.soar.settings import commands_for

#: Soar takes such a name for an identifier.
_IDENTIFIER = re.compile(r"\|?[A-Za-z][0-9]+\|?")


@dataclass(slots=True)
class _Line:
    """A production, and its value if it is an RL rule."""

    production: Production
    value: float | None
    remarks: list[str]


@collector_paused()
def export(delta: Delta) -> str:
    """A Soar rule keeps its own words, and takes its value from its links. Advice is translated."""
    if delta.links and not (delta.rules and all(rule.body or rule.exact for rule in delta.rules)):
        raise RatleError("this delta has units and links, but not the rules that they came from")
    report = Report()
    try:
        lines = _merged(_lines(delta, report))
    except Fault as fault:
        report.add_fault(fault)
    if report.errors:
        raise CompileError(report.diagnostics)
    names = {str(line.production.name.value) for line in lines}
    blocks = [_comments(delta.notes), "\n".join(commands_for(delta.settings))]
    return "\n\n".join(filter(None, [*blocks, *(_text(line, names) for line in lines)])) + "\n"


def _lines(delta: Delta, report: Report) -> Iterable[_Line]:
    """Of two productions with one name, the later stands."""
    weights: dict[str, list[float]] = defaultdict(list)
    for link in delta.links:
        if link.target.startswith("action:") and link.rules:
            weights[link.rules[0]].append(link.weight)
    lines = {found.name.value: _Line(found, None, []) for found in reparse(delta.productions, report)}
    for number, rule in enumerate(delta.rules, 1):
        remarks = [*rule.notes, *([f"Updates: {rule.updates}"] if rule.updates is not None else [])]
        texts = [rule.text] if rule.exact else productions_for(rule, f"rule*{number}", delta)
        for found in reparse(texts, report):
            value = _stated(found)
            if value is not None and (own := weights[rule.id]) and rule.exact:
                # Other learners give a rule a value for each action, and Soar has room for one.
                value = own[0] if len(set(own)) == 1 else math.fsum(own) / len(own)
            lines[found.name.value], remarks = _Line(found, value, remarks), []
    return lines.values()


def _stated(production: Production) -> float | None:
    referent = production.makes[0].referent if len(production.makes) == 1 else None
    return float(referent.text) if referent and referent.kind == "number" else None


def _merged(lines: Iterable[_Line]) -> list[_Line]:
    """Soar would drop an RL rule whose conditions it has seen, so the first takes on its value."""
    kept: dict[Hashable, _Line] = {}
    for at, line in enumerate(lines):
        first = kept.setdefault(at if line.value is None else flatten(line.production).key(), line)
        if first is not line and first.value is not None and line.value is not None:
            first.value += line.value
            first.remarks.append(f"Includes {line.production.name.value}, which has the same conditions")
    return list(kept.values())


def _text(line: _Line, names: set[str]) -> str:
    production, name = line.production, line.production.name.text
    if _IDENTIFIER.fullmatch(name):
        name = next(new for new in _longer(str(production.name.value)) if new not in names)
        production.tokens[0] = production.name._replace(text=name)
    text = production.text(None if line.value is None else f"{line.value:.17e}")
    return "\n".join(filter(None, [_comments(line.remarks), text]))


def _longer(name: str) -> Iterator[str]:
    while True:
        name += "*rule"
        yield name


def _comments(notes: Iterable[str]) -> str:
    return "\n".join(f"# {line}".rstrip() for note in notes for line in note.splitlines() or [""])
