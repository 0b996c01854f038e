"""Edits that change a statement's structure, in the teacher's own layout."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from ratle.explain.refining.edits import Edit, deleting, gap_before, inserting, replacing, tokens
from ratle.explain.refining.program import Program, Statement
from ratle_ir import fold, logic
from ratle_ir.verify_rules import parts_of
from ratlec.expression_printer import number
from ratlec.resolve.spans import Extent

TRUE = logic.Constant(True)


@dataclass(frozen=True)
class Antecedent:
    """A condition, or a part of one. It is the part `at` of its `parent`, or that IF's branch `at`."""

    program: Program
    node: logic.Condition
    parent: logic.And | logic.Or | logic.Not | logic.Statement
    at: int = 0

    @property
    def extent(self) -> Extent:
        return self.program.place(self.node)

    def replaced(self, text: str) -> list[Edit]:
        return [replacing(self.extent, text)]

    def narrowed(self, test: str) -> list[Edit]:
        """`node AND test`. Nothing where the same is said by narrowing the parent."""
        if isinstance(self.parent, logic.And | logic.Not):
            return []
        if self.node == TRUE:
            return self.replaced(test)
        return self._joined(
            f" AND {test}", isinstance(self.node, logic.Or), isinstance(self.parent, logic.Or)
        )

    def widened(self, test: str) -> list[Edit]:
        """`node OR test`, likewise."""
        if isinstance(self.parent, logic.Or | logic.Not) or isinstance(self.node, logic.Constant):
            return []
        if isinstance(self.node, logic.Or) and _is_parenthesized(self.program.source(self.extent)):
            return [inserting(self.extent.end - 1, f" OR {test}")]
        return self._joined(
            f" OR {test}", isinstance(self.node, logic.And), isinstance(self.parent, logic.And)
        )

    def _joined(self, tail: str, inner: bool, outer: bool) -> list[Edit]:
        """Parentheses go around the node if `inner`, and around the whole if `outer`."""
        inner = inner and not _is_parenthesized(self.program.source(self.extent))
        opening, closing = "(" * (inner + outer), ")" * inner + tail + ")" * outer
        return [inserting(self.extent.start, opening), inserting(self.extent.end, closing)]

    def dropped(self, value: bool) -> list[Edit]:
        """What is left if the node always has this value. Nothing where the parent would go with it."""
        parent = self.parent
        if isinstance(parent, logic.And | logic.Or):
            return self._without_part(parent) if value == isinstance(parent, logic.And) else []
        if not isinstance(parent, logic.If):
            return []
        return self._always(parent) if value else self._never(parent)

    def _without_part(self, parent: logic.And | logic.Or) -> list[Edit]:
        """Parentheses go too, if they would be left around a single test."""
        program, parts, whole = self.program, parent.parts, self.program.place(parent)
        if self.at:
            start = tokens(program.text, program.place(parts[self.at - 1]).end, self.extent.start)[0].start()
            made = [deleting(program.text, start, self.extent.end)]
        else:
            made = _leading(program.text, self.extent, program.place(parts[1]).start)
        lone = len(parts) == 2 and not isinstance(parts[not self.at], logic.And | logic.Or)
        spaced = not (program.text[whole.start - 1].isalnum() or program.text[whole.end].isalnum())
        if lone and spaced and _is_parenthesized(program.source(whole)):
            made += [Edit(whole.start, whole.start + 1), Edit(whole.end - 1, whole.end)]
        return made

    def _always(self, statement: logic.If) -> list[Edit]:
        """The branch becomes the ELSE, or else all that there is."""
        program, branch = self.program, statement.branches[self.at]
        own, last = program.place(branch), program.place((statement.otherwise or statement.branches)[-1])
        rest = []
        if own.end < last.end:
            rest = [deleting(program.text, tokens(program.text, own.end, last.end)[0].start(), last.end)]
        if not self.at:
            return [*self.replaced("TRUE"), *rest]
        then = tokens(program.text, self.extent.end, own.end)[0]
        return [Edit(_keyword_before(program, statement, self.at), then.end(), "ELSE"), *rest]

    def _never(self, statement: logic.If) -> list[Edit]:
        program, own = self.program, self.program.place(statement.branches[self.at])
        if self.at:
            return [deleting(program.text, _keyword_before(program, statement, self.at), own.end)]
        if len(statement.branches) > 1:
            return _leading(program.text, own, program.place(statement.branches[1]).start)
        if statement.otherwise:
            return [Edit(own.start, program.place(statement.otherwise[0]).start, "TRUE THEN ")]
        return []


def _leading(text: str, first: Extent, following: int) -> list[Edit]:
    """Delete the first of several parts, and the keyword after it, but no comment between the two."""
    keyword = tokens(text, first.end, following)[0]
    if "#" not in text[first.end : keyword.start()]:
        return [Edit(first.start, following)]
    return [Edit(first.start, text.index("#", first.end)), Edit(keyword.start(), following)]


def _is_parenthesized(text: str) -> bool:
    found = [token[0] for token in tokens(text)]
    depths = list(itertools.accumulate((word == "(") - (word == ")") for word in found))
    return found[0] == "(" and all(depths[:-1])


def antecedents(program: Program, statement: logic.Statement) -> Iterator[Antecedent]:
    """Every condition and every part of one, but for those inside a phrase."""
    for part in parts_of([statement]):
        if isinstance(part, logic.If):
            for at, branch in enumerate(part.branches):
                yield from _inside(Antecedent(program, branch.condition, part, at))
        elif isinstance(part, logic.Repeat | logic.While):
            tests = (part.when, part.until) if isinstance(part, logic.Repeat) else (part.condition,)
            for test in filter(None, tests):
                yield from _inside(Antecedent(program, test, part))


def _inside(whole: Antecedent) -> Iterator[Antecedent]:
    node, program = whole.node, whole.program
    if not program.extent(node):
        return
    yield whole
    if isinstance(node, logic.And | logic.Or | logic.Not):
        parts = (node.part,) if isinstance(node, logic.Not) else node.parts
        if all(program.extent(part) not in (None, whole.extent) for part in parts):
            for at, part in enumerate(parts):
                yield from _inside(Antecedent(program, part, node, at))


def _keyword_before(program: Program, statement: logic.If, at: int) -> int:
    """Where the ELSEIF, ELSE or END that follows the first `at` branches starts."""
    after = program.place(statement.branches[at - 1]).end
    return tokens(program.text, after, program.place(statement).end)[0].start()


def with_first_branch(program: Program, statement: logic.If, test: str, conclusion: str) -> list[Edit]:
    """With no test but TRUE there is none, as it would leave the other branches standing and never taken."""
    if test == "TRUE":
        return []
    text, first = program.text, statement.branches[0]
    start, gap = program.place(first).start, gap_before(text, _keyword_before(program, statement, 1))
    if first.condition == TRUE and len(statement.branches) == 1 and not statement.otherwise:
        then = tokens(text, program.place(first.condition).end, program.place(first).end)[0]
        return [Edit(start, then.end(), f"{test} THEN {conclusion}{gap}ELSE")]
    return [inserting(start, f"{test} THEN {conclusion}{gap}ELSEIF ")]


def with_last_branch(program: Program, statement: logic.If, test: str, conclusion: str) -> list[Edit]:
    """With no test but TRUE it is an ELSE, which there must not be already."""
    at = _keyword_before(program, statement, len(statement.branches))
    if test == "TRUE" and statement.otherwise:
        return []
    branch = f"ELSE {conclusion}" if test == "TRUE" else f"ELSEIF {test} THEN {conclusion}"
    return [inserting(at, branch + gap_before(program.text, at))]


def without_else(program: Program, statement: logic.If) -> list[Edit]:
    start = _keyword_before(program, statement, len(statement.branches))
    return [deleting(program.text, start, program.place(statement.otherwise[-1]).end)]


def with_strength(
    program: Program, statement: Statement, strength: float, names: Iterator[str]
) -> list[Edit]:
    """An unnamed statement takes the next of these names."""
    item, written = statement.item, number(strength)
    if item == statement.extent:
        if len(statement.copies) > 1:
            return []
        return [inserting(item.start, f"RULE {next(names)} STRENGTH {written}: ")]
    head = tokens(program.text, item.start, statement.extent.start)
    colon = next(at for at, token in enumerate(head) if token[0] == ":")
    keyword = next((at for at in range(2, colon) if head[at][0].upper() == "STRENGTH"), None)
    if keyword is None:
        return [inserting(head[colon - 1].end(), f" STRENGTH {written}")]
    return [Edit(head[keyword + 1].start(), head[colon - 1].end(), written)]


def unused_names(program: Program, stem: str) -> Iterator[str]:
    taken = {fold(rule.id) for rule in program.delta.rules}
    return (name for count in itertools.count(1) if fold(name := f"{stem}{count}") not in taken)
