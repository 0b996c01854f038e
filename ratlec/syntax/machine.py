"""The LALR automaton, which lark makes from the grammar."""

from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NoReturn, cast

from lark import Lark, UnexpectedToken
from lark.lexer import Lexer
from lark.parsers.lalr_analysis import Shift
from lark.parsers.lalr_parser_state import ParseConf, ParserState

from ratlec.limits import MAX_NESTING
from ratlec.report import Report
from ratlec.syntax.builder import Builder
from ratlec.syntax.tokens import KEYWORDS
from ratlec.syntax.tree import Node, Token

#: No level of nesting puts more than ten entries on the parser's stack.
_MAX_STACK = 10 * MAX_NESTING
#: Each of these that is on the stack is a level of nesting, but for the outermost IF.
_LEVELS = (("IF", "NOT", "AND", "OR"), ("FOREACH",), ("MINUS", "PLUS"), ("LSQB",))
_ANY_KEYWORD = frozenset(KEYWORDS)

#: The automaton's states, outermost first. It is empty at the start of a file.
Stack = tuple[int, ...]


class TooDeep(Exception):
    """The tokens so far nest past the limit, whatever follows them."""


class _FedByHand(Lexer):
    def __init__(self, _: object) -> None:
        """Tokens reach the parser through `_feed`, so lark needs no lexer of its own."""

    def lex(self, *_: object) -> Any:
        return iter(())


@cache
def _configuration() -> ParseConf[Any]:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    lark = Lark(grammar, parser="lalr", lexer=_FedByHand, transformer=Builder(), keep_all_tokens=True)
    return lark.parse_interactive("").parser_state.parse_conf


@cache
def _symbols() -> dict[int, str]:
    """The symbol that leads to each state."""
    moves = (move for state in _configuration().states.values() for move in state.items())
    return {target: symbol for symbol, (action, target) in moves if action is Shift}


def build(tokens: Iterable[Token]) -> list[Node]:
    """The tree of tokens that are known to parse."""
    state = ParserState(_configuration(), cast(Any, None))
    items: list[Node] = []
    for token in tokens:
        items = _feed(state, token, _ANY_KEYWORD)
    return items


@lru_cache(maxsize=4096)
def after(stack: Stack, kind: str, lenient: frozenset[str] = _ANY_KEYWORD) -> Stack | None:
    """The stack after a token of this type, or None if none may come. Few stacks occur, so this is quick.

    `lenient` are the keywords that are taken as names where they can't stand as keywords.
    """
    treeless = ParseConf(_configuration().parse_table, {}, _configuration().start)
    state = ParserState(treeless, cast(Any, None), list(stack), [None, *stack])
    try:
        _feed(state, Token(0, 0, kind, kind), lenient)
    except UnexpectedToken:
        return None
    if len(state.state_stack) > MAX_NESTING:
        counts = Counter(map(_symbols().get, state.state_stack))
        depth = max(sum(counts[symbol] for symbol in symbols) for symbols in _LEVELS)
        if depth > MAX_NESTING + 1 or len(state.state_stack) > _MAX_STACK:
            raise TooDeep
    return tuple(state.state_stack)


def refuse_depth(token: Token, report: Report) -> NoReturn:
    hint = "is an END or a `)` missing? If not, name the inner parts with INFER"
    report.abandon("E502", f"this nests more than {MAX_NESTING} levels deep", token, hint)


def choices(stack: Stack) -> list[str]:
    """The types of token that may come next, and perhaps some that turn out not to."""
    configuration = _configuration()
    moves = configuration.states[stack[-1] if stack else configuration.start_state]
    return [kind for kind in moves if kind.isupper()]


def _feed(state: ParserState[Any], token: Token, lenient: frozenset[str]) -> Any:
    """Take a token, or raise lark's UnexpectedToken. `$END` returns the tree."""
    if token.type in lenient and token.type not in state.parse_conf.states[state.state_stack[-1]]:
        token = Token(token.start, token.end, "NAME", token.text)
    return state.feed_token(cast(Any, token), token.type == "$END")
