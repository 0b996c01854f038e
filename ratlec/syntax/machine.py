"""Runs the LALR automaton that lark makes from the grammar."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from lark import Lark
from lark.lexer import Lexer
from lark.parsers.lalr_analysis import Shift
from lark.parsers.lalr_parser_state import ParseConf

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
        """Tokens come from tokens.py, so lark needs no lexer of its own."""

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


class _Move(NamedTuple):
    """What one token does to a stack. Each reduction has its size, and what builds its node."""

    stack: Stack
    reductions: tuple[tuple[int, Callable[[list[Any]], Any]], ...]
    as_name: bool


@lru_cache(maxsize=4096)
def _move(stack: Stack, kind: str, lenient: frozenset[str]) -> _Move | None:
    """Few stacks occur, so nearly every move is looked up, and few are worked out."""
    table, reductions = _configuration(), []
    states = [*stack] or [table.start_state]
    if as_name := kind in lenient and kind not in table.states[states[-1]]:
        kind = "NAME"
    while kind != "$END" or states[-1] != table.end_state:
        if kind not in table.states[states[-1]]:
            return None
        action, target = table.states[states[-1]][kind]
        if action is Shift:
            states.append(target)
            break
        size = len(target.expansion)
        del states[len(states) - size :]
        states.append(table.states[states[-1]][target.origin.name][1])
        if size != 1 or target.alias or not target.options.expand1:  # Or else it only hands its part on.
            reductions.append((size, table.callbacks[target]))
    if len(states) > MAX_NESTING:
        counts = Counter(map(_symbols().get, states))
        depth = max(sum(counts[symbol] for symbol in symbols) for symbols in _LEVELS)
        if depth > MAX_NESTING + 1 or len(states) > _MAX_STACK:
            raise TooDeep
    return _Move(tuple(states), tuple(reductions), as_name)


def after(stack: Stack, kind: str, lenient: frozenset[str] = _ANY_KEYWORD) -> Stack | None:
    """The stack after a token of this type, or None if none may come.

    `lenient` are the keywords that are taken as names where they can't stand as keywords.
    """
    move = _move(stack, kind, lenient)
    return move.stack if move else None


def build(tokens: Iterable[Token]) -> list[Node]:
    """The tree of tokens that are known to parse."""
    stack: Stack = ()
    parts: list[Any] = []
    for token in tokens:
        move = _move(stack, token.type, _ANY_KEYWORD)
        assert move is not None
        stack, reductions, as_name = move
        for size, make in reductions:
            first = len(parts) - size
            parts[first:] = [make(parts[first:])]
        parts.append(Token(token.start, token.end, "NAME", token.text) if as_name else token)
    items: list[Node] = parts[0]
    return items


def refuse_depth(token: Token, report: Report) -> NoReturn:
    hint = "is an END or a `)` missing? If not, name the inner parts with INFER"
    report.abandon("E502", f"this nests more than {MAX_NESTING} levels deep", token, hint)


def choices(stack: Stack) -> list[str]:
    """The types of token that may come next, and perhaps some that turn out not to."""
    configuration = _configuration()
    moves = configuration.states[stack[-1] if stack else configuration.start_state]
    return [kind for kind in moves if kind.isupper()]
