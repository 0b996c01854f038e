"""Parses one file."""

from ratlec.limits import MAX_FAULTY_TOKENS
from ratlec.report import Report, Source
from ratlec.syntax.keywords import settle
from ratlec.syntax.machine import Stack, TooDeep, after, build, refuse_depth
from ratlec.syntax.tokens import tokenize
from ratlec.syntax.tree import Node, Token


def parse(source: Source, report: Report) -> list[Node]:
    """The file's declarations and statements. After a syntax error, as many as can be made out.

    The tokens are recognized before any tree is built, so that a fault late in a file is found soon.
    """
    errors, rest = report.errors, settle(tokenize(source, report))
    tokens: list[Token] = []
    stack: Stack | None = ()
    try:
        for token in rest:
            tokens.append(token)
            if (stack := after(stack or (), token.type)) is None:
                break
    except TooDeep:
        refuse_depth(tokens[-1], report)
    if stack is None:
        from ratlec.syntax.repair import repair

        tokens = repair([*tokens, *rest], report)
    if report.errors > errors and len(tokens) > MAX_FAULTY_TOKENS:
        message = "stopped at the syntax errors, as the file is long"
        report.abandon("E505", message, None, "mend these and compile again")
    return build(tokens)
