"""Explains syntax errors, and mends the tokens so that the rest of the file can be checked too.

At an error, small edits near it are tried, and the one that lets the parser get furthest is what
the teacher is told. If none helps, the declaration or statement is left out.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from ratle_ir import fold
from ratlec.report import Report, closest
from ratlec.syntax.machine import Stack, TooDeep, after, choices, refuse_depth
from ratlec.syntax.tokens import DECLARERS, KEYWORDS, STARTERS, TYPES
from ratlec.syntax.tree import Token

#: How many tokens before an error its cause may lie, and how many after it an edit is judged on.
_LOOK_BACK, _LOOK_AHEAD = 4, 12
_MISSING = ("THEN", "END", "DO", "UNTIL", "REPEAT", ")", "]", "}", ":", ",", "::=", "IN", "TO", "AND", "=")
_OPENERS = ("IF", "WHILE", "REPEAT", "FOREACH", "MULTIACTION")
_ENDS = ("ENDIF", "END_IF", "ENDWHILE", "ENDFOR", "EDN", "ENDD", "FI")
_SYNONYMS = {
    **{"ELIF": "ELSEIF", "FOR": "FOREACH", "INT": "INTEGER", "BOOL": "BOOLEAN", "WHEN": "IF"},
    **{
        ":": "THEN",
        "=": "::=",
        "THEN": "DO",
        "DO": "THEN",
        "IF": "WHERE",
        "FOREACH": "FOR",
        "TO": "..",
        "::=": "=",
    },
}
#: To find the cause of an error, these are read as keywords everywhere, unless the file declares them.
_FIRM = {*STARTERS, "THEN", "ELSE", "ELSEIF", "END", "UNTIL", "AND", "OR", "IN"}
_BEFORE_A_NEW_NAME = (*DECLARERS, "RULE", "INFER", "REMEMBER", "OF", "WITH", "COMMA", "LPAR", "LBRACE")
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
        declared = {token.type for before, token in pairwise(tokens) if before.type in _BEFORE_A_NEW_NAME}
        self.lenient = frozenset(KEYWORDS) - (_FIRM - declared)

    def step(self, stack: Stack, kind: str, at: int) -> Stack | None:
        try:
            return after(stack, kind, self.lenient)
        except TooDeep:
            refuse_depth(self.tokens[at], self.report)

    def run(self) -> list[Token]:
        self.mend_ends()
        at: int | None = 0
        while (at := self.next_error(at or 0)) is not None:
            explained = self.report.has("E101", self.tokens[max(at - 2, 0)].start, self.tokens[at].end)
            edit = None if explained else self.best_edit(at)
            if not edit and not explained:
                self.explain_plainly(at)
            at = self.apply(edit) if edit else self.leave_out(at)
        return self.tokens

    def mend_ends(self) -> None:
        """A misspelt END reads as an action, and the error would show only much later."""
        for at, (before, token) in enumerate(pairwise(self.tokens), 1):
            if token.text.upper() in _ENDS and before.type in ("NAME", "RPAR", "END"):
                self.apply(_Edit(at, 1, ("END",)))

    def next_error(self, start: int) -> int | None:
        stack = self.stacks[start]
        recent = deque([stack], _LOOK_BACK + 1)
        for at in range(start, len(self.tokens)):
            if (following := self.step(stack, self.tokens[at].type, at)) is None:
                self.stacks = dict(enumerate(recent, at + 1 - len(recent)))
                return at
            if len(following) == 3:
                self.items.append((at, stack))
            recent.append(stack := following)
        return None

    def best_edit(self, error: int) -> _Edit | None:
        """The first of the edits that get furthest, if that is well past the error."""
        best = max(self.edits(error), key=lambda edit: self.reach(edit, error))
        return best if self.reach(best, error) >= min(error + 3, len(self.tokens)) else None

    def edits(self, error: int) -> Iterator[_Edit]:
        places = sorted(self.stacks, reverse=True)
        for at in places:
            token = self.tokens[at]
            if meant := _SYNONYMS.get(token.text.upper()):
                yield _Edit(at, 1, (meant,))
            if token.type == "NAME" and (
                meant := closest(token.text, {*self.expected(at)} & {*KEYWORDS}, 0.65)
            ):
                yield _Edit(at, 1, (meant,))
        yield from (_Edit(at, 0, (text,)) for text in _MISSING for at in places)
        yield from (
            _Edit(at, 0, ("END",) * count)
            for count in (2, len(self.unclosed(error)))
            for at in places
            if count
        )
        spare = ("END",) if "$END" in self.expected(error) else ("COMMA", "AND", "RPAR", "THEN")
        for at in places[:2]:
            if self.tokens[at].type in (spare if at == error else ("IF", "COMMA")):
                yield _Edit(at, 1, ())

    def reach(self, edit: _Edit, error: int) -> int:
        """The index of the first token that the parser refuses after this edit."""
        stack, at = self.stacks[edit.at], edit.at
        for kind in map(TYPES.__getitem__, edit.added):
            if kind not in choices(stack) or (following := self.step(stack, kind, at)) is None:
                return at
            stack = following
        for at in range(edit.at + edit.removed, min(error + _LOOK_AHEAD, len(self.tokens))):
            if (following := self.step(stack, self.tokens[at].type, at)) is None:
                return at
            stack = following
        return at + 1

    def added(self, edit: _Edit) -> list[Token]:
        near = self.tokens[edit.at if edit.removed else edit.at - 1]
        return [Token(near.start, near.end, TYPES[text], text) for text in edit.added]

    def apply(self, edit: _Edit) -> int:
        """Make and explain the edit, and return the index to go on from."""
        self.explain(edit)
        self.tokens[edit.at : edit.at + edit.removed] = self.added(edit)
        while len(self.items) > 1 and self.items[-1][0] >= edit.at:
            self.items.pop()
        return edit.at

    def explain(self, edit: _Edit) -> None:
        token, last = self.tokens[edit.at], self.tokens[edit.at - 1]
        if not edit.added:
            self.report.add("E106", f"`{token.text}` does not belong here", token, "remove it")
        elif edit.removed:
            self.report.add(
                "E105", f"did not expect `{token.text}` here", token, f"did you mean `{edit.added[0]}`?"
            )
        elif edit.added[0] == "END" and (openers := self.unclosed(edit.at)):
            for opener in openers[: len(edit.added)]:
                self.explain_unclosed(opener, edit.at)
        else:
            self.report.add(
                "E104", f"`{edit.added[0]}` is missing", last, f"add `{edit.added[0]}` after this"
            )

    def explain_unclosed(self, opener: int, end: int) -> None:
        keyword, kinds = self.tokens[opener], [token.type for token in self.tokens[opener:end]]
        else_if = ("ELSE", "IF") in pairwise(kinds)
        hint = "`ELSE IF` needs an END of its own; `ELSEIF` doesn't" if else_if else "close it with `END`"
        remark = ((self.tokens[end - 1], "it is still open after this"),)
        self.report.add("E104", f"this `{keyword.type}` has no `END`", keyword, hint, remark)

    def explain_plainly(self, error: int) -> None:
        token = self.tokens[error]
        found = _WORDS["$END"] if token.type == "$END" else f"`{token.text[:40]}`"
        self.report.add("E107", f"did not expect {found} here", token, _hint(token, self.expected(error)))

    def unclosed(self, end: int) -> list[int]:
        """The index of each block that is open at `end`, innermost first."""
        openers: list[int] = []
        for at in range(next((start for start, _ in reversed(self.items) if start < end), 0), end):
            if self.tokens[at].type in _OPENERS:
                openers.append(at)
            elif self.tokens[at].type == "END" and openers:
                openers.pop()
        return openers[::-1]

    def expected(self, at: int) -> list[str]:
        stack = self.stacks[at]
        return [kind for kind in sorted(choices(stack)) if self.step(stack, kind, at) is not None]

    def leave_out(self, error: int) -> int:
        """Drop the item with the error, up to the next one that is indented no further."""
        between_items = "$END" in self.expected(error)
        start, stack = (error, self.stacks[error]) if between_items else self.items.pop()
        column, end = self.column(start), max(error, start + 1)
        while self.tokens[end].type != "$END" and not (
            self.tokens[end].type in STARTERS and self.column(end) <= column
        ):
            end += 1
        self.suppress_names(self.tokens[start:end])
        del self.tokens[start:end]
        self.stacks = {start: stack}
        return start

    def column(self, at: int) -> int:
        start = self.tokens[at].start
        return self.report.source(start).position(start)[1]

    def suppress_names(self, dropped: list[Token]) -> None:
        """Keep quiet about uses of the names that the dropped tokens may have declared."""
        kinds = {token.type for token in dropped}
        if dropped[0].type == "NAME" or kinds & {*DECLARERS, "INFER", "REMEMBER", "RULE"}:
            self.report.unreadable |= {fold(token.text) for token in dropped}
        if kinds & {"USE", "DESCRIPTOR"} or ("FOREACH" in kinds and kinds & {*DECLARERS, "INFER"}):
            self.report.incomplete = True


def _hint(token: Token, expected: list[str]) -> str:
    if token.type == "DOT":
        return "only an array has fields, as in `Cars[0].X`; a file's name goes in quotes"
    if token.type == "EQUAL" and "DO_NOT" in expected:
        return "give a numeric action its value with SET: `SET Name = ...`"
    if token.type == "RELATION" and "AND" in expected:
        return "join two comparisons with AND, or write `X IN [low, high]`"
    if token.type == "OR" and "DO_NOT" in expected:
        return "alternatives go in parentheses: `(Left OR Right)`"
    if token.type in ("WHILE", "REPEAT", "WHEN", "FOREACH") and "DO_NOT" in expected:
        return "loops don't nest: only an IF can stand inside an IF"
    if "$END" in expected:
        return "expected a declaration, such as INPUT, or a statement, such as IF"
    if "DO_NOT" in expected:
        return "expected a conclusion, such as an action" + " or `END`" * ("END" in expected)
    if "TRUE" in expected:
        return "expected a condition" if "NOT" in expected else "expected a number or an input"
    operators = ("PLUS", "MINUS", "STAR", "SLASH", "DIV", "MOD", "EQUAL", "IN", "WITHIN", "ARE")
    expected = [kind for kind in expected if kind not in ("DOT", "LSQB")] or expected
    words = [_WORDS[kind] for kind in expected if len(expected) < 4 or kind not in operators]
    return "expected " + " or ".join(filter(None, (", ".join(words[:-1]), words[-1])))
