"""The teacher's own text for an agent's advice, as one file that needs no other.

The files that the agent was given are joined, with what they USE in place and without the rules that
were since replaced or forgotten. Each attempt is compiled and held to the agent's rules. What has no
text any more is decompiled.
"""

import functools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import ratlec
from ratle.explain.refining import edits
from ratle.explain.refining.edits import Edit
from ratle.explain.refining.header import BOM, without_header
from ratle.explain.refining.program import Program, Statement, deletions, syntax
from ratle_ir import Delta, Place, RatleError, Rule, fold
from ratle_ir.declarations import defines
from ratlec import files
from ratlec.build import identify
from ratlec.declarations import declarations_of, gives
from ratlec.expectations import failures
from ratlec.report import Abandon, Source
from ratlec.resolve.expand import leaves
from ratlec.syntax import tree


def source_of(advice: Delta) -> Program | None:
    """None if the advice language has no words for it, as for Soar's rules or a hand-written delta."""
    if not all(rule.body and not rule.exact for rule in advice.rules):
        return None
    # A later file may have overturned what an earlier one expects, and one file can't say both.
    failed = {failure.at for failure in failures(advice)}
    held = tuple(expected for at, expected in enumerate(advice.expectations) if at not in failed)
    rules = Rules(advice.model_copy(update={"expectations": held}))
    try:
        return next(filter(None, _attempts(rules)), None) or rules.decompiled
    except (RatleError, Abandon):
        return rules.decompiled


def _attempts(rules: "Rules") -> Iterator[Program | None]:
    """From the fewest changes to the most."""
    advice = rules.advice
    if not advice.sources:
        return
    for prune in (False, True)[sum(not source.used for source in advice.sources) > 1 :]:
        joined = _Joined(advice, prune=prune)
        text = joined.text()
        text = rules.completed(text, joined.found) if prune else text
        program = Program.compile(text)
        if not (program and gives(program.compilation.vocabulary, advice)):
            lines = [line for line in declarations_of(advice)[0] if line not in joined.declared]
            program = Program.compile(_beginning_with(lines, text)) if lines else None
        if program and gives(program.compilation.vocabulary, advice):
            yield rules.reconciled(program) if prune else program if rules.are(program) else None
    joined = _Joined(advice, prune=True, declare=False)
    text = _beginning_with(declarations_of(advice)[0], joined.text())
    if program := Program.compile(rules.completed(text, joined.found)):
        yield rules.reconciled(program)


def _beginning_with(lines: list[str], text: str) -> str:
    block = "".join(f"{line}\n" for line in [*lines, ""]).replace("\n", edits.newline(text))
    return edits.apply(text, [edits.inserting(text.startswith(BOM), block)])


class _Joined:
    """Joins the files. With `prune`, what the agent no longer holds is left out.

    `declared` are the texts of the declarations that it met, and `found` the places of its statements.
    """

    def __init__(self, advice: Delta, *, prune: bool, declare: bool = True) -> None:
        self._sources, self._prune, self._declare = advice.sources, prune, declare
        self._unread = {source.name: source.text for source in advice.sources}
        self._latest = {key: text for text in advice.declarations if (key := defines(text))}
        places = [place for rule in advice.rules for place in rule.places]
        self._live = {*places, *(expected.place for expected in advice.expectations)}
        self.declared: set[str] = set()
        self.found: set[Place] = set()

    def text(self) -> str:
        """A file that no other names came through `--use`, so it goes first."""
        own = [self._file(source.name) for source in self._sources if not source.used]
        first = [self._file(source.name) for source in self._sources]
        texts = list(filter(None, [*first, *own]))
        if len(texts) == 1:
            return texts[0]
        ending = edits.newline(texts[-1]) if texts else ""
        return ending.join(_as_lines(text, ending) for text in texts)

    def _file(self, name: str) -> str:
        if name not in self._unread:
            return ""
        given = self._unread.pop(name)
        source, items = syntax(given)
        made = [
            self._inlined(name, source, item)
            for item in items
            if isinstance(item, tree.Use) and item.target.type == "STRING"
        ]
        made += deletions(source, items, functools.cache(lambda item: self._goes(name, source, item)))
        return without_header(edits.apply(given, made))

    def _inlined(self, name: str, source: Source, use: tree.Use) -> Edit:
        target, ending = use.target.text, edits.newline(source.given)
        label = files.beside(files.File(Path(name), name, name), target[1:-1], None, None).label
        text = self._file(label)
        block = f"# From {target}:{ending}{_as_lines(text, ending)}# End of {target}." if text else ""
        start, end = source.as_given(use.start), source.as_given(use.end)
        rest = source.given[end:].lstrip(" \t")[:1]
        return Edit(start, end, block + ending * bool(block and rest not in "\r\n#"))

    def _goes(self, name: str, source: Source, item: tree.Node) -> bool:
        text = source.text[item.start : item.end]
        if isinstance(item, tree.Use):
            self.declared.add(text)
            return item.target.type != "STRING" and not self._declare
        if all(isinstance(leaf, tree.Declaration | tree.Token) for leaf, _ in leaves([item])):
            replaced = self._latest.get(defines(text) or ("", ""), text) != text and "?" not in text
            stale = self._prune and (text in self.declared or replaced)
            self.declared.add(text)
            return stale or not self._declare
        if isinstance(item, tree.Foreach) or not self._prune:
            return False
        (line, column), (end_line, end_column) = source.position(item.start), source.position(item.end)
        place = Place(file=name, line=line, column=column, end_line=end_line, end_column=end_column)
        self.found.add(place)
        return place not in self._live


def _as_lines(text: str, ending: str) -> str:
    return text.removeprefix(BOM) + ending * (not text.endswith(("\n", "\r")))


class Rules:
    """The rules of some advice, which a text is to say exactly."""

    def __init__(self, advice: Delta) -> None:
        self.advice = advice
        self._names = {fold(rule.id) for rule in advice.rules if not rule.id.startswith("#")}

    @functools.cached_property
    def decompiled(self) -> Program | None:
        plain = self.advice.model_copy(
            update={"forgets": (), "notes": (), "links": tuple(x for x in self.advice.links if not x.added)}
        )
        try:
            return Program.compile(ratlec.decompile(plain))
        except RatleError:
            return None

    def _key(self, rule: Rule) -> tuple[str, str]:
        """An unnamed rule is the same rule under a name that it was given to carry a STRENGTH."""
        return fold(rule.id) if fold(rule.id) in self._names else "", identify(rule).digest

    def _keys(self, delta: Delta) -> Counter[tuple[str, str]]:
        return Counter(map(self._key, delta.rules))

    def are(self, program: Program) -> bool:
        return self._keys(program.delta) == self._keys(self.advice)

    def completed(self, text: str, found: set[Place]) -> str:
        """The text, and after it the rules that stand in none of these places."""
        if not self.decompiled:
            return text
        placed = [bool(rule.places) and found.issuperset(rule.places) for rule in self.advice.rules]
        lost = [x for at, x in enumerate(self.decompiled.delta.rules) if at >= len(placed) or not placed[at]]
        return edits.apply(text, [edits.appending(text, self._printed(lost))])

    def reconciled(self, program: Program) -> Program | None:
        """The program without the rules that differ from these, and with those that it then lacks."""
        if self.are(program) or not self.decompiled:
            return program if self.are(program) else None
        wanted = self._keys(self.decompiled.delta)
        extra = {rule.id for rule in program.delta.rules if self._key(rule) not in wanted}
        # FORGET leaves one rule out of a FOREACH that makes others.
        shared = (x.rules for x in program.statements if not extra.issuperset(rule.id for rule in x.rules))
        named = (x.id for rules in shared for x in rules if x.id in extra and not x.id.startswith("#"))
        forgotten = [name for name in dict.fromkeys(named) if fold(name) not in self._names]
        gone, statements = _with_siblings(program, extra.difference(forgotten))
        kept = {self._key(rule) for rule in program.delta.rules if rule.id not in gone}
        lost = [rule for rule in self.decompiled.delta.rules if self._key(rule) not in kept]
        blocks = [*(f"FORGET {name}" for name in forgotten if name not in gone), *self._printed(lost)]
        made = [*program.without(statements), edits.appending(program.text, blocks)]
        found = Program.compile(edits.apply(program.text, made))
        return found if found and self._keys(found.delta) == wanted else None

    def _printed(self, rules: list[Rule]) -> list[str]:
        assert self.decompiled is not None
        ids = {rule.id for rule in rules}
        return [self.decompiled.source(x.item) for x in self.decompiled.statements if x.rules[0].id in ids]


def _with_siblings(program: Program, rules: set[str]) -> tuple[set[str], list[Statement]]:
    """These rules and all that share a statement with them, at any remove, and those statements."""
    while True:
        statements = [x for x in program.statements if any(rule.id in rules for rule in x.rules)]
        more = {rule.id for statement in statements for rule in statement.rules}
        if more <= rules:
            return rules, statements
        rules = rules | more
