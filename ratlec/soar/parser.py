"""Parses a production's tokens, writes `gp` out, and prints a production again."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ratlec.limits import MAX_SOAR_NESTING
from ratlec.report import Fault, Report
from ratlec.soar.script import Command, Token, commands

_VALUES = ("constant", "number", "variable")
_RELATIONS = ("=", "<>", "<", "<=", ">", ">=", "<=>")
_PREFERENCES = ("+", "-", "!", "~", "@", "&", "=", "<", ">")


@dataclass(slots=True)
class Test:
    """A relation to one value; or, if `relation` is `<<`, equality with any of several."""

    relation: str
    values: list[Token]


@dataclass(slots=True)
class Pattern:
    """`^a.b tests`, under the identifier that `owner` names. Each value of an attribute has its own."""

    owner: Token
    path: list[Token]
    tests: list[Test]
    proposed: bool


@dataclass(slots=True)
class Block:
    """Patterns that must all match, and blocks that must not."""

    patterns: list[Pattern]
    negated: list["Block"]


@dataclass(slots=True)
class Make:
    """`(<owner> ^path value preference referent)`. A function call stands as its `(`."""

    owner: Token
    path: list[Token]
    value: Token
    preference: str
    referent: Token | None


@dataclass(slots=True)
class Production:
    """`states` are the variables that follow `state` or `impasse`, and `calls` the names of functions."""

    start: int
    end: int
    name: Token
    flags: list[Token]
    states: list[Token]
    conditions: Block
    makes: list[Make]
    calls: list[Token]
    tokens: list[Token]

    def text(self, value: str | None = None) -> str:
        """The production without its comments, and with this value in its numeric preference."""
        referent = self.makes[0].referent if value else None
        parts, depth, last = ["sp {"], 0, "^"
        for token in self.tokens[:-1]:
            kind = token.kind
            if kind == "-->":
                parts.append("\n")
            elif depth == 0 and last not in ("-", "^") and kind in ("(", "-", "{", "string"):
                parts.append("\n   ")
            elif last not in ("^", "(", ".") and kind not in (")", ".") and (last, kind) not in _TIGHT:
                parts.append(" ")
            parts.append(value if token is referent and value else token.text)
            depth += (kind in ("(", "{")) - (kind in (")", "}"))
            last = kind
        return "".join(parts) + "}"


_TIGHT = (("-", "^"), ("-", "("), ("-", "{"))


def lists_of(command: Command) -> list[tuple[int, int]]:
    """Where each `[ ... ]` of a `gp` starts and ends among its tokens."""
    found, opened = [], None
    for at, token in enumerate(command.words if command.name.text == "gp" else ()):
        if token.kind == "[" and opened is None:
            opened = at
        elif opened is not None and token.kind == "]" and at > opened + 1:
            found.append((opened, at))
            opened = None
        elif opened is not None and token.kind not in _VALUES:
            raise Fault(
                "E601", f"expected a value in this list, not `{token.text}`", token, "write `[a b c]`"
            )
    return found


def count(lists: list[tuple[int, int]]) -> int:
    return math.prod(end - start - 1 for start, end in lists)


def productions(command: Command, lists: list[tuple[int, int]]) -> Iterator[Production]:
    """An `sp`; or a `gp`'s productions, named `name*1` onward, with the first list varying fastest."""
    words = command.words
    if command.name.text == "sp":
        yield _Parser(words).production(command)
        return
    edges = [-1, *itertools.chain(*lists), len(words)]
    fixed = [words[start + 1 : end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    picks = itertools.product(*(words[start + 1 : end] for start, end in reversed(lists)))
    for number, picked in enumerate(picks, 1):
        tokens = list(fixed[0])
        for value, rest in zip(reversed(picked), fixed[1:], strict=True):
            tokens += (value, *rest)
        name = tokens[0].text
        tokens[0] = tokens[0]._replace(
            text=f"{name[:-1]}*{number}|" if name[0] == "|" else f"{name}*{number}"
        )
        yield _Parser(tokens).production(command)


def reparse(texts: Iterable[str], report: Report) -> Iterator[Production]:
    """The productions that a delta holds as text. A delta is data, so it may hold no other command."""
    for text in texts:
        for command in commands(report.add_source("<the delta's rules>", "-", text), report):
            if command.name.text != "sp":
                raise Fault("E005", "a delta's rules cannot hold this", command.name, "compile it again")
            yield _Parser(command.words).production(command)


class _Parser:
    """Recursive descent. The last token is always the production's `}`, which nothing here consumes."""

    def __init__(self, tokens: list[Token]) -> None:
        self.tokens, self.at, self.kind = tokens, 0, tokens[0].kind
        self.states: list[Token] = []
        self.calls: list[Token] = []

    def production(self, command: Command) -> Production:
        name, flags = self._take("constant", "the production's name"), []
        while self.kind == "string" or (self.kind == "constant" and self.tokens[self.at].text[0] == ":"):
            flags.append(self._next())
        block, makes = Block([], []), []
        self._conditions(block, 0)
        self._take("-->", "a condition or `-->`")
        while self.at < len(self.tokens) - 1:
            makes += self._action()
        return Production(
            command.start, command.end, name, flags, self.states, block, makes, self.calls, self.tokens
        )

    def _next(self) -> Token:
        if self.at == len(self.tokens) - 1:
            raise self._expected("more")
        self.at += 1
        self.kind = self.tokens[self.at].kind
        return self.tokens[self.at - 1]

    def _skip(self, kind: str) -> bool:
        return self.kind == kind and bool(self._next())

    def _take(self, kind: str, wanted: str = "") -> Token:
        if self.kind != kind:
            raise self._expected(wanted or f"`{kind}`")
        return self._next()

    def _value(self) -> Token:
        if self.kind not in _VALUES:
            raise self._expected("a value")
        return self._next()

    def _expected(self, wanted: str) -> Fault:
        token = self.tokens[self.at]
        hint = "only `gp` takes lists" if token.kind == "[" else f"put {wanted} before this"
        return Fault("E601", f"expected {wanted}, not `{token.text[:40]}`", token, hint)

    def _conditions(self, block: Block, depth: int) -> None:
        if depth > MAX_SOAR_NESTING:
            message = f"this nests more than {MAX_SOAR_NESTING} levels deep"
            raise Fault("E502", message, self.tokens[self.at], "flatten it")
        if self.kind not in ("(", "-", "{"):
            raise self._expected("a condition")
        while self.kind in ("(", "-", "{"):
            into = self._negated(block)
            if self._skip("{"):
                self._conditions(into, depth + 1)
                self._take("}")
            else:
                self._condition(into)

    def _negated(self, block: Block) -> Block:
        """The block that what follows belongs in."""
        if not self._skip("-"):
            return block
        block.negated.append(Block([], []))
        return block.negated[-1]

    def _condition(self, block: Block) -> None:
        self._take("(")
        head = self._next() if self.tokens[self.at].text in ("state", "impasse") else None
        if head and self.kind != "variable":
            owner = head._replace(text="<>")
        else:
            owner = self._take("variable", "`state` or a variable such as `<s>`")
        if head:
            self.states.append(owner._replace(kind=head.text))
        while not self._skip(")"):
            into = self._negated(block)
            self._take("^", "`^` or `)`")
            path, before = self._path(), len(into.patterns)
            while self.kind not in ("^", "-", ")") or len(into.patterns) == before:
                tests = [] if self.kind in ("^", "-", ")") else self._tests()
                into.patterns.append(Pattern(owner, path, tests, self._skip("+")))

    def _path(self) -> list[Token]:
        path: list[Token] = []
        while not path or self._skip("."):
            if self.kind in ("{", "<<"):
                message = "a test in place of an attribute's name cannot be read"
                raise Fault("E603", message, self.tokens[self.at], "name each attribute")
            path.append(self._value())
        return path

    def _tests(self) -> list[Test]:
        if self.kind in ("(", "-->", "}"):
            raise self._expected("`)`")
        if not self._skip("{"):
            return [self._test()]
        tests = []
        while not self._skip("}"):
            tests.append(self._test())
        return tests

    def _test(self) -> Test:
        if not self._skip("<<"):
            return Test(self._next().kind if self.kind in _RELATIONS else "=", [self._value()])
        values = []
        while not self._skip(">>"):
            if self.kind not in ("constant", "number"):
                raise self._expected("a constant or `>>`")
            values.append(self._next())
        return Test("<<", values)

    def _action(self) -> list[Make]:
        self._take("(", "an action in parentheses")
        if self.kind != "variable":
            self._call()
            return []
        owner, makes = self._next(), []
        while not self._skip(")"):
            self._take("^", "`^` or `)`")
            path = self._path()
            makes += self._preferences(owner, path)
            while self.kind not in ("^", ")"):
                makes += self._preferences(owner, path)
        return makes

    def _preferences(self, owner: Token, path: list[Token]) -> list[Make]:
        value, makes = self._result(), []
        while self.kind in _PREFERENCES:
            preference = self._next().kind
            binary = preference in "=<>" and (self.kind in _VALUES or self.kind == "(")
            makes.append(Make(owner, path, value, preference, self._result() if binary else None))
            self._skip(",")
        return makes or [Make(owner, path, value, "+", None)]

    def _result(self) -> Token:
        if self.kind != "(":
            return self._value()
        opening = self._next()
        self._call()
        return opening

    def _call(self) -> None:
        self.calls.append(self.tokens[self.at])
        depth = 1
        while depth:
            if self.at == len(self.tokens) - 1:
                raise self._expected("`)`")
            depth += (self.kind == "(") - (self.kind == ")")
            self._next()
