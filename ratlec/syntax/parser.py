"""Parses one file."""

from collections.abc import Iterable

from lark import UnexpectedToken

from ratlec.report import Report, Source
from ratlec.syntax.machine import Machine
from ratlec.syntax.tokens import tokenize
from ratlec.syntax.tree import Node, Token


def parse(source: Source, report: Report) -> list[Node]:
    """The file's declarations and statements. After a syntax error, as many as can be made out."""
    try:
        return _build(tokenize(source, report), report)
    except UnexpectedToken:
        from ratlec.syntax.repair import repair

        return _build(repair(list(tokenize(source, report)), report), report)


def _build(tokens: Iterable[Token], report: Report) -> list[Node]:
    feed = Machine(report).feed
    items: list[Node] = []
    for token in tokens:
        items = feed(token)
    return items
