"""Tells a keyword from a name where the grammar allows both, by the tokens that follow."""

from collections import deque
from collections.abc import Iterator

from ratlec.syntax.tokens import KEYWORDS
from ratlec.syntax.tree import Token

#: As a group's name, as in `Many Param ARE Tall`, each of these stands where the keyword could.
_BEFORE_A_VERB = frozenset(("PARAM", "CONST", "EXPECT", "FOR", "WHERE"))
_SOFT = _BEFORE_A_VERB | {"SET"}
_WORDS = frozenset((*KEYWORDS, "NAME"))


def settle(tokens: Iterator[Token]) -> Iterator[Token]:
    """The same tokens, with these keywords turned into names where they are meant as names."""
    ahead: deque[Token] = deque()

    def peek(at: int) -> str:
        while len(ahead) <= at and (token := next(tokens, None)):
            ahead.append(token)
        return ahead[at].type if at < len(ahead) else "$END"

    def assigns() -> bool:
        """`SET Order = 3`, but not the actions `Set Left END` or `Set Send[0]`."""
        if peek(0) not in _WORDS:
            return False
        if peek(1) != "LSQB":
            return peek(1) == "EQUAL" or (peek(0) == "NAME" and peek(1) not in (*_WORDS, "LPAR", "$END"))
        at, depth = 2, 1
        while depth and peek(at) != "$END" and (peek(at) != "SET" or peek(at + 2) != "LSQB"):
            depth += (peek(at) == "LSQB") - (peek(at) == "RSQB")
            at += 1
        return peek(at) == "EQUAL"

    for token in tokens:
        if token.type not in _SOFT:
            yield token
            continue
        ahead.append(token)
        while ahead:
            word = ahead.popleft()
            if word.type in _SOFT and (not assigns() if word.type == "SET" else peek(0) in ("IS", "ARE")):
                word.type = "NAME"
            yield word
