"""Explains syntax errors, and mends the tokens so that the rest of the file can be checked too.

At an error, small edits near it are tried, and the one that lets the parser get furthest is what
the teacher is told. If none helps, the declaration or statement is left out.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from lark import UnexpectedToken

from ratle_ir import fold
from ratlec.report import Report, closest
from ratlec.syntax.machine import Machine
from ratlec.syntax.tokens import DECLARERS, KEYWORDS, STARTERS, TYPES
from ratlec.syntax.tree import Token

Stack = tuple[int, ...]

#: How many tokens before an error its cause may lie, and how many after it an edit is judged on.
_LOOK_BACK, _LOOK_AHEAD = 4, 12
_MISSING = ("THEN", "END", "DO", "UNTIL", "REPEAT", ")", "]", "}", ":", ",", "::=", "IN", "TO", "AND")
_OPENERS = ("IF", "WHILE", "REPEAT", "FOREACH", "MULTIACTION")
_SYNONYMS = {"ENDIF": "END", "ELIF": "ELSEIF", "FOR": "FOREACH", "FI": "IF", "DONE": "END", "INT": "INTEGER"}
_WORDS = {
    **{kind: f"`{text}`" for text, kind in TYPES.items()},
    **{"NAME": "a name", "NUMBER": "a number", "STRING": "text in quotes", "RELATION": "a comparison"},
    "$END": "the end of the file",
}


@dataclass(frozen=True)
class _Edit:
    """Put `added` in place of `removed` tokens, from the one at index `at`."""

    at: int
    removed: int
    added: tuple[str, ...]


def repair(tokens: list[Token], report: Report) -> list[Token]:
    """Report each syntax error, and return tokens that parse."""
    return _Repairer(tokens, report).run()


class _Repairer:
    def __init__(self, tokens: list[Token], report: Report) -> None:
        self.tokens, self.report = tokens, report
        #: The parser's stack before each of the last few tokens, by index.
        self.stacks: dict[int, Stack] = {0: ()}
        #: The index at which each top-level item starts, and the stack before it.
        self.items: list[tuple[int, Stack]] = [(0, ())]

    def run(self) -> list[Token]:
        at: int | None = 0
        while (at := self.next_error(at or 0)) is not None:
            edit = self.best_edit(at)
            at = self.apply(edit) if edit else self.leave_out(at)
        return self.tokens

    def next_error(self, start: int) -> int | None:
        self.stacks = {start: self.stacks[start]}
        machine = Machine(self.report, self.stacks[start])
        for at in range(start, len(self.tokens)):
            try:
                machine.feed(self.tokens[at])
            except UnexpectedToken:
                return at
            if len(machine.stack) == 3:
                self.items.append((at, self.stacks[at]))
            self.stacks[at + 1] = tuple(machine.stack)
            self.stacks.pop(at - _LOOK_BACK, None)
        return None

    def best_edit(self, error: int) -> _Edit | None:
        """The first of the edits that get furthest, if that is well past the error."""
        best = max(self.edits(error), key=lambda edit: self.reach(edit, error))
        return best if self.reach(best, error) >= min(error + 3, len(self.tokens)) else None

    def edits(self, error: int) -> Iterator[_Edit]:
        places = sorted(self.stacks, reverse=True)
        for at in places:
            token = self.tokens[at]
            if token.type == "NAME":
                choices = [kind for kind in self.expected(at) if kind in KEYWORDS]
                if meant := _SYNONYMS.get(token.text.upper()) or closest(token.text, choices, 0.65):
                    yield _Edit(at, 1, (meant,))
            elif meant := {"COLON": "THEN", "EQUAL": "::="}.get(token.type):
                yield _Edit(at, 1, (meant,))
        yield from (_Edit(at, 0, (text,)) for text in _MISSING for at in places)
        yield from (_Edit(at, 0, ("END",) * count) for count in (2, 3, 4) for at in places)
        for at in places[:2]:
            if self.tokens[at].type in (("COMMA", "AND", "RPAR", "END") if at == error else ("IF", "COMMA")):
                yield _Edit(at, 1, ())

    def reach(self, edit: _Edit, error: int) -> int:
        """The index of the first token that the parser refuses after this edit."""
        machine = Machine(self.report, self.stacks[edit.at])
        at = edit.at
        try:
            for token in self.added(edit):
                if token.type not in machine.choices():
                    return at
                machine.feed(token)
            for at in range(edit.at + edit.removed, min(error + _LOOK_AHEAD, len(self.tokens))):
                machine.feed(self.tokens[at])
        except UnexpectedToken:
            return at
        return at + 1

    def added(self, edit: _Edit) -> list[Token]:
        near = self.tokens[edit.at if edit.removed else edit.at - 1]
        return [Token(near.start, near.end, TYPES[text], text) for text in edit.added]

    def apply(self, edit: _Edit) -> int:
        self.explain(edit)
        self.tokens[edit.at : edit.at + edit.removed] = self.added(edit)
        self.items = self.items[:1] + [item for item in self.items[-_LOOK_BACK - 2 :] if item[0] < edit.at]
        return edit.at

    def explain(self, edit: _Edit) -> None:
        token = self.tokens[edit.at]
        if not edit.added:
            self.report.add("E106", f"`{token.text}` does not belong here", token, "remove it")
        elif edit.removed:
            hint = f"did you mean `{edit.added[0]}`?"
            self.report.add("E105", f"expected a keyword or symbol, not `{token.text}`", token, hint)
        elif edit.added[0] == "END" and (opener := self.unclosed(edit.at)):
            keyword, last = self.tokens[opener[0]], self.tokens[edit.at - 1]
            nested = self.tokens[opener[0] - 1].type == "ELSE" or opener[1]
            hint = "`ELSE IF` needs an END of its own; `ELSEIF` doesn't" if nested else "close it with `END`"
            remark = ((last, "it is still open after this"),)
            self.report.add("E104", f"this `{keyword.type}` has no `END`", keyword, hint, remark)
        else:
            missing, last = edit.added[0], self.tokens[edit.at - 1]
            self.report.add("E104", f"`{missing}` is missing", last, f"add `{missing}` after this")

    def unclosed(self, end: int) -> tuple[int, bool] | None:
        """The index of the innermost block that is open at `end`, and whether it holds an `ELSE IF`."""
        depth, else_if = 0, False
        for at in range(end - 1, -1, -1):
            kind = self.tokens[at].type
            depth += (kind == "END") - (kind in _OPENERS)
            else_if |= kind == "ELSE" and self.tokens[at + 1].type == "IF"
            if depth < 0:
                return at, else_if
        return None

    def expected(self, at: int) -> list[str]:
        accepted = []
        for kind in sorted(Machine(self.report, self.stacks[at]).choices()):
            try:
                Machine(self.report, self.stacks[at]).feed(Token(0, 0, kind, kind))
            except UnexpectedToken:
                continue
            accepted.append(kind)
        return accepted

    def leave_out(self, error: int) -> int:
        """Drop the item with the error, up to the next one that is indented no further."""
        token, expected = self.tokens[error], self.expected(error)
        found = _WORDS["$END"] if token.type == "$END" else f"`{token.text[:40]}`"
        self.report.add("E107", f"did not expect {found} here", token, _hint(token, expected))
        start, stack = (error, self.stacks[error]) if "$END" in expected else self.items.pop()
        column, end = self.column(start), max(error, start + 1)
        while self.tokens[end].type != "$END" and not (
            self.tokens[end].type in STARTERS and self.column(end) <= column
        ):
            end += 1
        self.doubt(self.tokens[start:end])
        del self.tokens[start:end]
        self.stacks = {start: stack}
        return start

    def column(self, at: int) -> int:
        start = self.tokens[at].start
        return self.report.source(start).position(start)[1]

    def doubt(self, dropped: list[Token]) -> None:
        """Keep quiet about uses of the names that the dropped tokens may have declared."""
        kinds = {token.type for token in dropped}
        if dropped[0].type == "NAME" or kinds & {*DECLARERS, "INFER", "REMEMBER", "RULE"}:
            self.report.unsure |= {fold(token.text) for token in dropped}
        if kinds & {"USE", "DESCRIPTOR"} or ("FOREACH" in kinds and kinds & {*DECLARERS, "INFER"}):
            self.report.blind = True


def _hint(token: Token, expected: list[str]) -> str:
    if token.type == "RELATION" and "AND" in expected:
        return "join two comparisons with AND, or write `X IN [low, high]`"
    if token.type == "OR" and "DO_NOT" in expected:
        return "alternatives go in parentheses: `(Left OR Right)`"
    if "$END" in expected:
        return "expected a declaration, such as INPUT, or a statement, such as IF"
    if "DO_NOT" in expected:
        return "expected a conclusion, such as an action" + " or `END`" * ("END" in expected)
    if "TRUE" in expected:
        return "expected a condition" if "NOT" in expected else "expected a number or an input"
    operators = ("PLUS", "MINUS", "STAR", "SLASH", "DIV", "MOD", "EQUAL", "IN", "WITHIN", "ARE")
    words = [_WORDS[kind] for kind in expected if len(expected) < 4 or kind not in operators]
    return "expected " + " or ".join(filter(None, (", ".join(words[:-1]), words[-1])))
