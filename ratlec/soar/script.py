"""Cuts a `.soar` file into commands, and the productions among them into tokens."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ratlec.limits import MAX_SOAR_PRODUCTION
from ratlec.report import Abandon, Fault, Report, Source


class Token(NamedTuple):
    """`kind` is constant, number, variable or string; for punctuation it is the text itself."""

    start: int
    end: int
    kind: str
    text: str

    @property
    def value(self) -> str | float:
        if self.kind == "number":
            return float(self.text)
        return re.sub(r"\\(.)", r"\1", self.text[1:-1]) if self.text[0] == "|" else self.text


class Command(NamedTuple):
    """Its `words` are the arguments; for `sp` and `gp`, the tokens after `{`, up to and with `}`."""

    start: int
    end: int
    name: Token
    words: list[Token]


_BLANK = r"\s\u200b\ufeff"
_LETTER = r"[\w$%&*+\-/:<=>?@\u0300-\u036f]"
_TOKEN = re.compile(
    rf"""(?:[{_BLANK};]++|\#[^\n]*+)*+(?:
        (?P<number>[-+]?(?:(?:[0-9]++\.[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?|[0-9]++)(?!{_LETTER}))
      | (?P<mark>(?:-->|<=>|<<|>>|<>|[<>]=|[-+=<>&@])(?!{_LETTER})|[(){{}}\[\]^.,!~])
      | (?P<next>(?<=\n)[sg]p[{_BLANK}]*+\{{)
      | (?P<variable><{_LETTER}+>(?!{_LETTER}))
      | (?P<constant>{_LETTER}++|\|(?:[^|\\]|\\.)*+\|)
      | (?P<string>"(?:[^"\\]|\\.)*+")
      | (?P<stray>.)
      | (?P<end>\Z))""",
    re.VERBOSE | re.DOTALL,
)
_GAP = re.compile(rf"(?:[{_BLANK};]++|\#[^\n]*+)*+")
_OPENING = re.compile(rf"([sg]p)[{_BLANK}]*+\{{", re.IGNORECASE)
_NEXT_PRODUCTION = re.compile(r"^[ \t]*+[sg]p\b|\Z", re.MULTILINE)
_WORD = re.compile(
    rf"""(?:(?!\n)[{_BLANK}]|\\\n)*+
        (?:"(?P<quoted>[^"]*+)"|\{{(?P<braced>[^{{}}]*+)\}}|(?P<bare>[^{_BLANK};\#][^{_BLANK};]*+))""",
    re.VERBOSE,
)


def commands(source: Source, report: Report) -> Iterator[Command]:
    """The file's commands. After a production that can't be cut up, it goes on from the next one."""
    text, at = source.text.replace("\u2212", "-").replace("\u2013", "-").replace("\u2010", "-"), 0
    while (at := _end(_GAP, text, at)) < len(text):
        opening = _OPENING.match(text, at)
        try:
            command = _production(text, opening, source.base) if opening else _other(text, at, source.base)
            at = command.end - source.base
            yield command
        except Fault as fault:
            report.add_fault(fault)
            if fault.code == "E604":
                raise Abandon from None
            following = _NEXT_PRODUCTION.search(text, at + 2)
            at = following.start() if following else len(text)


def _end(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at


def _production(text: str, opening: re.Match[str], base: int) -> Command:
    name = Token(base + opening.start(), base + opening.end(), "constant", opening[1].lower())
    tokens: list[Token] = []
    depth = 1
    for match in _TOKEN.finditer(text, opening.end()):
        kind = match.lastgroup or "end"
        word, end = match[kind], base + match.end()
        token = Token(end - len(word), end, word if kind == "mark" else kind, word)
        if kind in ("next", "end"):
            break
        if kind == "stray":
            hint = "it is never closed" if word in '|"' else "a symbol with such characters goes in |bars|"
            raise Fault("E601", f"`{word}` cannot stand here", token, hint)
        if len(tokens) == MAX_SOAR_PRODUCTION:
            raise Fault("E604", f"this production has more than {len(tokens):,} words", name, "split it")
        tokens.append(token)
        depth += (word == "{") - (word == "}")
        if not depth:
            return Command(name.start, end, name, tokens)
    raise Fault("E601", "this production is never closed", name, "end it with `}`")


def _other(text: str, at: int, base: int) -> Command:
    words = []
    while match := _WORD.match(text, at):
        kind, at = match.lastgroup or "bare", match.end()
        words.append(Token(base + match.start(kind), base + match.end(kind), "constant", match[kind]))
    if words[0].text.lower() in ("sp", "gp"):
        raise Fault("E601", "a production goes in braces", words[0], "write `sp {name ... --> ...}`")
    if words[0].text[:1] in "(){}^<-":
        raise Fault("E601", "this is outside any production", words[0], "is there one `}` too many above?")
    return Command(words[0].start, base + at, words[0], words[1:])
