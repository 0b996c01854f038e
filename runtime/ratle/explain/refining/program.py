"""A source text that needs no other file, with its delta and the place of each statement."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import ratlec
from ratle.advice.layout import inputs_behind
from ratle.explain.refining import edits
from ratle.explain.refining.edits import Changes, Edit
from ratle_ir import Delta, Rule, fold, logic
from ratle_ir.expressions import Expression, references
from ratle_ir.verify_rules import parts_of
from ratlec.report import Report, Source
from ratlec.resolve.spans import Extent
from ratlec.syntax import tree
from ratlec.syntax.parser import parse

NAME = "refined.rtl"


@dataclass(eq=False)
class Statement:
    """A statement as it is written. A FOREACH makes several `copies` of it, for one or more `rules`.

    `item` covers the `RULE Name:` before it too.
    """

    extent: Extent
    item: Extent
    copies: list[logic.Statement] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)

    @functools.cached_property
    def kinds(self) -> set[str]:
        return {part.kind for part in parts_of(self.copies[:1])}

    def terms(self, *kinds: str) -> set[str]:
        """The folded names of the terms that it `holds`, `infer`s or `remember`s."""
        parts = (
            x for x in parts_of(self.copies) if isinstance(x, logic.Holds | logic.Infer | logic.Remember)
        )
        return {fold(part.term) for part in parts if part.kind in kinds}


@dataclass(frozen=True, eq=False)
class Program:
    """`changes` are those since the teacher's `original` text.

    `rebate` is taken off its cost, for the wrong rules that were removed.
    """

    text: str
    compilation: ratlec.Compilation
    original: str
    changes: Changes = field(default_factory=Changes)
    rebate: float = 0.0

    @staticmethod
    def compile(text: str) -> "Program | None":
        """None if the text has an error, such as an EXPECT that is not met."""
        result = ratlec.check_text(text, name=NAME, confine=os.devnull)
        result.parsed = result.operationalized = None  # They are large, and several programs live at once.
        return Program(text, result, text) if result.delta else None

    def edited(self, made: Sequence[Edit], rebate: float = 0.0) -> "Program | None":
        found = Program.compile(edits.apply(self.text, made))
        return found and replace(
            found,
            original=self.original,
            changes=self.changes.after(self.text, made),
            rebate=self.rebate + rebate,
        )

    @property
    def cost(self) -> float:
        return self.changes.cost - self.rebate

    def cost_of(self, made: Iterable[Edit]) -> float:
        return self.changes.after(self.text, made).cost - self.changes.cost

    @property
    def delta(self) -> Delta:
        return self.compilation.unwrap()

    @property
    def work(self) -> float:
        """About how many milliseconds it takes to compile and to lay out."""
        return 2 + len(self.text) / 1_000 + len(self.delta.links) / 20 + len(self.delta.inputs) / 8

    def extent(self, part: object) -> Extent | None:
        """Where a part of a rule, or a parameter's value, stands. None if it is not in this text."""
        assert self.compilation.resolved is not None
        found = self.compilation.resolved.spans.of(part)
        return found if found and found.file == NAME else None

    def place(self, part: object) -> Extent:
        """The same, for a part that must be there."""
        found = self.extent(part)
        assert found is not None
        return found

    def source(self, extent: Extent) -> str:
        return self.text[extent.start : extent.end]

    @functools.cached_property
    def statements(self) -> list[Statement]:
        assert self.compilation.resolved is not None
        spans, found = self.compilation.resolved.spans, dict[Extent, Statement]()
        for rule in self.delta.rules:
            for copy in rule.body:
                if (extent := self.extent(copy)) and (item := spans.item(copy)):
                    statement = found.setdefault(extent, Statement(extent, item))
                    statement.copies.append(copy)
                    statement.rules += [] if statement.rules and statement.rules[-1] is rule else [rule]
        return [found[extent] for extent in sorted(found)]

    @functools.cached_property
    def frozen(self) -> set[Statement]:
        """The statements that hold a NEVER, and those that define the terms that these read, at any depth."""
        frozen = fresh = {x for x in self.statements if x.kinds & {"never", "limit"}}
        while fresh:
            read = set[str]().union(*(statement.terms("holds") for statement in fresh))
            fresh = {x for x in self.statements if x not in frozen and x.terms("infer", "remember") & read}
            frozen = frozen | fresh
        return frozen

    @functools.cached_property
    def frozen_parameters(self) -> set[str]:
        """The references to those that frozen statements read, through derived inputs too."""
        copies = [copy for statement in self.frozen for copy in statement.copies]
        read = {name for expression in expressions_of(copies) for name in references(expression)}
        formulas = (item.formula for item in inputs_behind(self.delta.inputs, read))
        return read.union(*(references(formula) for formula in formulas if formula is not None))

    def without(self, statements: Iterable[Statement]) -> list[Edit]:
        starts = {statement.item.start for statement in statements}
        source, items = self._syntax
        return list(deletions(source, items, lambda item: source.as_given(item.start) in starts))

    @functools.cached_property
    def without_expectations(self) -> list[Edit]:
        if not self.delta.expectations:
            return []
        return list(deletions(*self._syntax, lambda item: isinstance(item, tree.Expect)))

    @functools.cached_property
    def _syntax(self) -> tuple[Source, list[tree.Node]]:
        source, items = syntax(self.text)
        return source, [item for item in items if not isinstance(item, tree.Declaration)]


def syntax(text: str) -> tuple[Source, list[tree.Node]]:
    report = Report()
    source = report.add_source(NAME, NAME, text)
    return source, parse(source, report)


def deletions(source: Source, items: list[tree.Node], goes: Callable[[tree.Node], bool]) -> Iterator[Edit]:
    """Delete the items that go, at any depth of FOREACH, and each FOREACH that this would leave empty."""

    def is_gone(item: tree.Node) -> bool:
        return goes(item) or (
            isinstance(item, tree.Foreach) and bool(item.items) and all(map(is_gone, item.items))
        )

    for item in items:
        if is_gone(item):
            yield edits.deleting(source.given, source.as_given(item.start), source.as_given(item.end))
        elif isinstance(item, tree.Foreach):
            yield from deletions(source, item.items, goes)


def expressions_of(statements: Iterable[logic.Statement]) -> Iterator[Expression]:
    """All that the statements compute, with a reference to each input that they test in another way."""
    for part in parts_of(statements):
        match part:
            case logic.Test(expression):
                yield expression
            case logic.Flag(name) | logic.Is(name):
                yield f"input:{name}"
            case logic.Compare(coefficients):
                yield from (f"input:{name}" for name, _ in coefficients)
            case logic.Set(target, value) | logic.Limit(target, _, value):
                yield from (value, *_indices([target]))
            case logic.Do(targets) | logic.DoNot(targets) | logic.Never(targets):
                yield from _indices(targets)
            case logic.Prefer(better, worse):
                yield from _indices([*better, *worse])


def _indices(targets: Iterable[logic.Target]) -> list[Expression]:
    return [index for target in targets if isinstance(target, logic.Pick) for index in target.indices]
