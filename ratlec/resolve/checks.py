"""Errors and warnings that take whole rules, or the whole program, to see."""

from collections.abc import Iterable, Iterator, Set

from ratle_ir import Delta, fold, logic
from ratlec import printer
from ratlec.build import Lowered
from ratlec.digest import canonical
from ratlec.limits import MAX_COPIES
from ratlec.lower.rules import conclusions_of
from ratlec.report import Report
from ratlec.resolve.expand import Entry
from ratlec.resolve.facts import Facts
from ratlec.resolve.statements import Advice, Draft
from ratlec.syntax import tree
from ratlec.syntax.tree import Node


def report_repeat(draft: Draft, first: Draft, report: Report) -> None:
    entry, other = draft.entries[0], first.entries[0].node
    related = (*(() if other is entry.node else ((other, "the first is here"),)), *entry.scope.related)
    hint = "to make it count for more, name it and give it a STRENGTH"
    report.add("W107", "this repeats a rule, and counts only once", entry.node, hint, related)


def check_terms(advice: Advice, inherited: set[str], report: Report) -> None:
    """Warn of terms that nothing reads. One that extends earlier advice may be read there."""
    for key, (token, scope) in advice.defined.items():
        if key not in advice.conditions.reads and key not in inherited and not report.errors:
            hint = "no condition here reads it; later advice still can"
            report.add("W105", f"the term `{scope.word(token)}` is never used", token, hint, scope.related)


def check_circuit(lowered: Lowered, advice: Advice, drafts: list[Draft], report: Report) -> None:
    for cycle in lowered.cycles:
        (token, scope), *others = [advice.defined[fold(name)] for name in cycle]
        steps = tuple(
            (at, f"it depends on `{name}`") for (at, _), name in zip(others, cycle[1:], strict=True)
        )
        hint = "REMEMBER breaks the cycle: it makes the term true one step later"
        report.add("E401", f"`{cycle[0]}` is inferred from itself", token, hint, (*steps, *scope.related))
    for index, term in lowered.copies.earlier.items():
        entry = _never(drafts[index])
        message = f"NEVER cannot read `{term}`, a term of earlier advice"
        hint = "training may have changed that term: write its condition out here"
        report.add("E403", message, entry.node, hint, entry.scope.related)
    if lowered.copies.excess is not None:
        message = f"with this rule, NEVER copies more than {MAX_COPIES:,} parts from terms and derived inputs"
        hint = "give NEVERs that read the same terms one rule name"
        report.add("E507", message, _never(drafts[lowered.copies.excess]).node, hint)


def _never(draft: Draft) -> Entry:
    pairs = zip(draft.entries, draft.body, strict=True)
    found = (
        entry for entry, part in pairs if any(c.kind in ("never", "limit") for c in conclusions_of([part]))
    )
    return next(found, draft.entries[0])


def check_expectations(delta: Delta, advice: Advice, drafts: list[Draft], work: int, report: Report) -> None:
    from ratlec.expectations import failures

    nodes = {rule.id: draft.entries[0].node for rule, draft in zip(delta.rules, drafts, strict=False)}
    for failure in failures(delta, work):
        _, node, scope = advice.expected[failure.at]
        named = [("this rule" if rule[0] == "#" else f"`{rule}`", nodes.get(rule)) for rule in failure.fired]
        related = tuple((place, f"{name} fires") for name, place in named if place)
        hint = f"the advice {failure.does}" + "; no rule fires" * (not named)
        report.add("E404", "this expectation is not met", node, hint, (*related, *scope.related))


def check_rules(drafts: list[Draft], partial: Set[str], report: Report) -> None:
    statements = [pair for draft in drafts for pair in zip(draft.entries, draft.body, strict=True)]
    for entry, statement in statements:
        for node in _dead(entry.node, statement, Facts(partial)):
            hint = "its conditions contradict each other, or an earlier branch always comes first"
            report.add("W104", "this can never fire", node, hint, entry.scope.related)
    if any(c.kind in ("do_not", "never", "prefer") for c in conclusions_of(part for _, part in statements)):
        conflicts = _Conflicts(report)
        for entry, statement in statements:
            conflicts.visit(entry, entry.node, statement, 0)


def _dead(node: Node, statement: logic.Statement, facts: Facts) -> Iterator[Node]:
    """The conditions, and first conclusions of ELSEs, that the facts rule out."""
    if not isinstance(statement, logic.If):
        needs = [statement.condition] if isinstance(statement, logic.While) else [logic.Not(statement.until)]
        needs += [statement.when] if isinstance(statement, logic.Repeat) and statement.when else []
        yield from [] if facts.assume(logic.And(tuple(needs)), True) else [node]
        return
    assert isinstance(node, tree.If)
    start, reached = facts.mark(), True
    for (test, nodes), branch in zip(node.branches, statement.branches, strict=True):
        mark = facts.mark()
        if reached and facts.assume(branch.condition, True):
            yield from _dead_inside(nodes, branch.conclusions, facts)
        else:
            yield test
        facts.undo(mark)
        if node.otherwise or len(node.branches) > 1:
            reached = reached and facts.assume(branch.condition, False)
    yield from _dead_inside(node.otherwise, statement.otherwise, facts) if reached else node.otherwise[:1]
    facts.undo(start)


def _dead_inside(nodes: list[Node], conclusions: Iterable[logic.Conclusion], facts: Facts) -> Iterator[Node]:
    for node, conclusion in zip(nodes, conclusions, strict=False):
        if isinstance(conclusion, logic.If):
            yield from _dead(node, conclusion, facts)


class _Conflicts:
    """Finds actions that are advised and discouraged under the same conditions."""

    def __init__(self, report: Report) -> None:
        self._report = report
        #: A number for each path through conditions, from the path before it and one more answer.
        self._paths: dict[tuple[int, str, bool], int] = {}
        self._said: dict[tuple[int, str, bool], Node] = {}

    def visit(self, entry: Entry, node: Node, part: logic.Statement | logic.Conclusion, path: int) -> None:
        if isinstance(part, logic.If) and isinstance(node, tree.If):
            for (_, nodes), branch in zip(node.branches, part.branches, strict=True):
                condition = canonical(branch.condition)
                for inner, conclusion in zip(nodes, branch.conclusions, strict=False):
                    self.visit(entry, inner, conclusion, self._path(path, condition, True))
                path = self._path(path, condition, False)
            for inner, conclusion in zip(node.otherwise, part.otherwise, strict=False):
                self.visit(entry, inner, conclusion, path)
        elif isinstance(part, logic.While) and isinstance(node, tree.Loop):
            self.visit(entry, node.action, part.action, self._path(path, canonical(part.condition), True))
        elif isinstance(part, logic.Plan):
            self.visit(entry, node, part.steps[0], path)
        elif isinstance(part, logic.Prefer):
            self._say(entry, node, path, part.better, True)
            self._say(entry, node, path, part.worse, False)
        elif isinstance(part, logic.Do | logic.DoNot | logic.Never):
            self._say(entry, node, path, part.actions, isinstance(part, logic.Do))

    def _path(self, before: int, condition: str, answer: bool) -> int:
        return self._paths.setdefault((before, condition, answer), len(self._paths) + 1)

    def _say(
        self, entry: Entry, node: Node, path: int, actions: Iterable[logic.Target], advised: bool
    ) -> None:
        for action in map(printer.target, actions):
            self._said.setdefault((path, action, advised), node)
            if other := self._said.get((path, action, not advised)):
                message = f"`{action}` is advised and discouraged under the same condition"
                here, there = ("advised", "discouraged") if advised else ("discouraged", "advised")
                related = ((other, f"it is {there} here"), *entry.scope.related)
                self._report.add("W106", message, node, f"it is {here} here; keep one of the two", related)
