"""The LALR automaton, which lark makes from the grammar."""

from functools import cache
from pathlib import Path
from typing import Any, cast

from lark import Lark
from lark.lexer import Lexer
from lark.parsers.lalr_parser_state import ParseConf, ParserState

from ratlec.limits import MAX_NESTING
from ratlec.report import Report
from ratlec.syntax.builder import Builder
from ratlec.syntax.tokens import KEYWORDS
from ratlec.syntax.tree import Token

#: No level of nesting puts more than ten entries on the parser's stack.
_MAX_STACK = 10 * MAX_NESTING


class _FedByHand(Lexer):
    def __init__(self, _: object) -> None:
        """Tokens reach the parser through `Machine.feed`, so lark needs no lexer of its own."""

    def lex(self, *_: object) -> Any:
        return iter(())


@cache
def _configuration() -> ParseConf[Any]:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    lark = Lark(grammar, parser="lalr", lexer=_FedByHand, transformer=Builder(), keep_all_tokens=True)
    return lark.parse_interactive("").parser_state.parse_conf


class Machine:
    """A parse in progress. Given a `stack` to go on from, it only recognizes, and builds no tree.

    `lenient` are the keywords that are taken as names where they can't stand as keywords.
    """

    def __init__(
        self,
        report: Report,
        stack: tuple[int, ...] | None = None,
        lenient: frozenset[str] = frozenset(KEYWORDS),
    ) -> None:
        configuration = _configuration()
        if stack is not None:
            configuration = ParseConf(configuration.parse_table, {}, configuration.start)
        self._report, self._lenient = report, lenient
        self._moves = configuration.states
        self._state = ParserState(configuration, cast(Any, None), list(stack or ()), [None, *(stack or ())])
        self.stack: list[int] = self._state.state_stack

    def feed(self, token: Token) -> Any:
        """Take a token, or raise lark's UnexpectedToken. `$END` returns the tree."""
        if token.type not in self._moves[self.stack[-1]] and token.type in self._lenient:
            token = Token(token.start, token.end, "NAME", token.text)
        if len(self.stack) > _MAX_STACK:
            hint = "is an END or a `)` missing? If not, name the inner parts with INFER"
            self._report.abandon("E502", f"this nests more than {MAX_NESTING} levels deep", token, hint)
        return self._state.feed_token(cast(Any, token), token.type == "$END")

    def choices(self) -> list[str]:
        """The types of token that may come next, and perhaps some that turn out not to."""
        return [kind for kind in self._moves[self.stack[-1]] if kind.isupper()]
