"""Follows USE and writes FOREACH out, leaving a flat list of declarations and one of statements."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ratle_ir import Source, fold
from ratlec import files
from ratlec.files import File
from ratlec.limits import MAX_BYTES, MAX_EXPANSION, MAX_NESTING
from ratlec.report import Abandon, Fault, Report
from ratlec.resolve.declare import Declarer
from ratlec.resolve.scope import Scope
from ratlec.resolve.spans import Spans
from ratlec.resolve.vocabulary import Vocabulary
from ratlec.syntax import tree
from ratlec.syntax.parser import parse
from ratlec.syntax.tree import Node

#: What a row counts for, in characters, if its loop's length depends on the loop around it.
_LATE_ROW = 100


@dataclass(slots=True)
class Entry:
    """A statement, a FORGET or an EXPECT. `rule` is the RULE around it, if any, with that one's own scope."""

    node: Node
    scope: Scope
    rule: tuple[tree.Named, Scope] | None


@dataclass
class Program:
    """`texts` say the same as `declarations`, briefly, and need no file but the shipped vocabularies.

    Parameters are declared as they are met, since FOREACH may count up to one, and are only in `texts`.
    """

    declarations: list[tuple[tree.Declaration, Scope]] = field(default_factory=list)
    statements: list[Entry] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    used: list[Source] = field(default_factory=list)


def leaves(
    items: list[Node], length: Callable[[tree.Count], int] = lambda _: 1
) -> Iterator[tuple[Node, int]]:
    """Each declaration and statement as it is written, with how many times FOREACH repeats it."""
    pending = [(item, 1) for item in items]
    while pending:
        item, times = pending.pop()
        if isinstance(item, tree.Named):
            pending.append((item.item, times))
        elif isinstance(item, tree.Foreach):
            times *= length(item.rows) if isinstance(item.rows, tree.Count) else len(item.rows)
            pending += [(inner, times) for inner in [*item.items, *item.variables]]
        else:
            yield item, times


def parse_file(file: File, text: str, report: Report, at: Node | None = None) -> list[Node]:
    if sum(len(source.text) for source in report.sources) + len(text) > MAX_BYTES:
        report.add_fault(files.too_large(file.name, at))
        raise Abandon
    return parse(report.add_source(file.name, file.label, text), report)


class Expander:
    def __init__(self, report: Report, confine: Path | None, spans: Spans) -> None:
        self.report, self.confine = report, confine
        self.declarer = Declarer(report, spans)
        self.program = Program()
        self._open: list[File] = []
        self._seen: set[Path] = set()
        self._expanded = 0
        #: The loops over `first..last` whose length was known in time for the first estimate.
        self._counted: set[Node] = set()
        self._depth = 0

    def declare(self) -> Vocabulary:
        """Read the declarations, once all the files are in."""
        for node, scope in self.program.declarations:
            self.declarer.declare(node, scope)
        self.declarer.expressions.declaring = False
        return self.declarer.vocabulary

    def add_file(self, file: File, items: list[Node]) -> None:
        self._open.append(file)
        scope = Scope(parameters=self.declarer.vocabulary.parameters)
        for item in items:
            if isinstance(item, tree.Foreach) or isinstance(
                getattr(item, "item", None), tree.Named | tree.Foreach
            ):
                self._check_expansion(item, scope)
            self._items([item], scope, None)
        self._open.pop()

    def add_vocabulary(self, file: File, text: str) -> None:
        """Bring in the declarations that a delta holds. A delta is data, so they may name no file."""
        items = parse_file(file, text, self.report)
        for leaf, _ in leaves(items):
            shipped = isinstance(leaf, tree.Use) and leaf.target.type != "STRING"
            if not shipped and not isinstance(leaf, tree.Declaration | tree.Token):
                self.report.abandon(
                    "E005", "a delta's declarations cannot hold this", leaf, "compile it again"
                )
        self.add_file(file, items)

    def use(
        self, target: str, quoted: bool, user: File, at: Node | None = None, scope: Scope | None = None
    ) -> None:
        """Bring in a shipped vocabulary or, if `quoted`, a file. One that is already in is left alone."""
        try:
            file = (
                files.beside(user, target, self.confine if at else None, at)
                if quoted
                else files.shipped(target, at)
            )
            self._include(file, at)
        except Fault as fault:
            fault.related = scope.related if scope else ()
            self.report.incomplete = False
            self.report.add_fault(fault)
            self.report.incomplete = fault.code != "E004"

    def _include(self, file: File, at: Node | None) -> None:
        path = file.path.resolve()
        opened = [other.path.resolve() for other in self._open]
        if path in opened:
            names = [other.name for other in self._open[opened.index(path) :]]
            raise Fault("E004", f"`{file.name}` uses itself", at, " → ".join([*names, file.name]))
        if path in self._seen:
            return
        if path.exists() and not path.is_file():
            raise Fault("E002", f"cannot read `{file.name}`", at, "it is not an ordinary file")
        self.report.paths.append(file.path)
        items = parse_file(file, text := files.read_exact(file.path, file.name, at), self.report, at)
        if not file.shipped:
            self.program.used.append(Source(name=self.report.sources[-1].label, text=text, used=True))
        self._seen.add(path)
        texts, statements = len(self.program.texts), len(self.program.statements)
        self.add_file(file, items)
        if file.shipped and len(self.program.statements) == statements:
            self.program.texts[texts:] = [f"USE {file.path.stem}"]

    def _check_expansion(self, item: Node, scope: Scope, extra: int = 0) -> None:
        def length(count: tree.Count) -> int:
            with suppress(Fault):
                found = len(self._numbers(count, scope))
                self._counted.update(() if scope.bindings else (count,))
                return found
            return 1

        written = sum((leaf.end - leaf.start + 10) * times for leaf, times in leaves([item], length))
        self._expanded += written + extra
        if self._expanded > MAX_EXPANSION:
            message = f"written out, this FOREACH takes the program past {MAX_EXPANSION:,} characters"
            self.report.abandon(
                "E503", message, item, "loop over fewer items, or use an array and an aggregate"
            )

    def _items(self, items: Iterable[Node], scope: Scope, rule: tuple[tree.Named, Scope] | None) -> None:
        self._depth += 1
        for item in items:
            if self._depth > MAX_NESTING:
                self.report.abandon(
                    "E502", f"this nests more than {MAX_NESTING} levels deep", item, "flatten it"
                )
            try:
                self._item(item, scope, rule)
            except Fault as fault:
                self.report.add_fault(fault)
        self._depth -= 1

    def _item(self, item: Node, scope: Scope, rule: tuple[tree.Named, Scope] | None) -> None:
        if rule and not isinstance(item, tree.If | tree.Loop | tree.Foreach):
            hint = "a RULE holds an IF, a REPEAT, a WHILE, or a FOREACH of these"
            self.report.add_fault(scope.fault("E108", "this cannot be part of a rule", item, hint))
        if isinstance(item, tree.Named):
            self._items([item.item], scope, (item, scope))
        elif isinstance(item, tree.Foreach):
            self._foreach(item, scope, rule)
        elif isinstance(item, tree.Use):
            target, quoted = scope.word(item.target), item.target.type == "STRING"
            self.use(target[1:-1] if quoted else target, quoted, self._open[-1], item.target, scope)
        elif isinstance(item, tree.Declaration):
            if isinstance(item, tree.Parameter):
                self.declarer.declare(item, scope)
            else:
                self.program.declarations.append((item, scope))
            self.program.texts.append(scope.fill(self.report.text(item)))
        else:
            self.program.statements.append(Entry(item, scope, rule))

    def _rows(self, loop: tree.Foreach, scope: Scope) -> Iterable[list[tree.Token]]:
        count = loop.rows
        if not isinstance(count, tree.Count):
            return count
        try:
            numbers = self._numbers(count, scope)
        except Fault as fault:
            self.report.add_fault(fault)
            self.report.incomplete = True
            return []
        if count not in self._counted:
            self._check_expansion(loop, scope, _LATE_ROW * len(numbers))
        return ([tree.Token(count.start, count.end, "NUMBER", str(number))] for number in numbers)

    def _numbers(self, count: tree.Count, scope: Scope) -> range:
        whole = self.declarer.expressions.whole
        return range(whole(count.first, scope), whole(count.last, scope) + 1)

    def _foreach(self, loop: tree.Foreach, scope: Scope, rule: tuple[tree.Named, Scope] | None) -> None:
        names = [scope.new_name(variable) for variable in loop.variables]
        if len(set(map(fold, names))) < len(names):
            raise scope.fault("E204", "this FOREACH names a variable twice", loop.variables[-1], "rename one")
        texts = len(self.program.texts)
        for row in self._rows(loop, scope):
            at = Node(row[0].start, row[-1].end)
            if len(row) != len(names):
                message = f"expected one value for each of {', '.join(names)}"
                self.report.add_fault(scope.fault("E209", message, at, f"this has {len(row)}"))
                self.report.incomplete = True
                continue
            values = dict(zip(names, map(scope.word, row), strict=True))
            remark = "where " + ", ".join(f"{name} is {value}" for name, value in values.items())
            bindings = scope.bindings | {fold(name): value for name, value in values.items()}
            self._items(loop.items, Scope(bindings, ((at, remark), *scope.related), scope.parameters), rule)
        if not scope.bindings and all(
            isinstance(leaf, tree.Declaration | tree.Token) for leaf, _ in leaves([loop])
        ):
            self.program.texts[texts:] = [self.report.text(loop)]
