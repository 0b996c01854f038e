"""Cuts text into tokens. Habits from other languages are reported, and read as what they meant."""

import re
import unicodedata
from collections.abc import Iterator

from ratlec.limits import MAX_NAME
from ratlec.report import Report, Source
from ratlec.syntax.tree import Node, Token

#: The keywords that begin a declaration, and those that begin anything at the top of a file.
DECLARERS = (
    *("ENVIRONMENT", "USE", "INPUT", "ACTION", "PARAM", "CONST"),
    *("ATTRIBUTE", "DESCRIPTOR", "PROPERTY", "QUANTIFIER"),
)
STARTERS = (*DECLARERS, "FOREACH", "RULE", "FORGET", "EXPECT", "IF", "WHEN", "REPEAT", "WHILE")
KEYWORDS = (
    *STARTERS,
    *("AT", "INTEGER", "BOOLEAN", "ONE_OF", "IN", "OF", "WITH", "SUM", "WITHIN", "STRENGTH"),
    *("FROM", "FIELDS", "FOR", "WHERE", "SET"),
    *("THEN", "ELSEIF", "ELSE", "END", "UNTIL", "DO"),
    *("DO_NOT", "PREFER", "TO", "MULTIACTION", "NEVER", "INFER", "REMEMBER"),
    *("NOT", "AND", "OR", "TRUE", "FALSE", "IS", "ARE", "DIV", "MOD"),
)

#: The grammar's name for each keyword and symbol.
TYPES = {
    **{keyword: keyword for keyword in KEYWORDS},
    **dict.fromkeys(("<", "<=", ">", ">=", "!="), "RELATION"),
    **{"(": "LPAR", ")": "RPAR", "[": "LSQB", "]": "RSQB", "{": "LBRACE", "}": "RBRACE"},
    **{",": "COMMA", ":": "COLON", "=": "EQUAL", "::=": "DEFINES", ".": "DOT", "..": "DOTS"},
    **{"+": "PLUS", "-": "MINUS", "*": "STAR", "/": "SLASH"},
}

_HABITS = {
    **{"==": "=", "<>": "!=", "=>": ">=", "=<": "<=", "≤": "<=", "≥": ">=", "≠": "!=", ":=": "::="},
    **{"&&": "AND", "&": "AND", "||": "OR", "|": "OR", "!": "NOT", "~": "NOT", "%": "MOD", "\xd7": "*"},
}
_STRAYS = {
    "?": "a splice is written `?(Name)`",
    "^": "there are no powers: multiply",
}
_QUOTES = "'\u2018\u2019\u201c\u201d\u201e"
_BLANK = r"\s\u200b\ufeff"
_LETTER = rf"[^\x00-@\[-^`{{-\x7f{_BLANK}{_QUOTES}≤≥≠\xd7]"
SPLICE = re.compile(r"\?\([ \t]*([^\s()?]+)[ \t]*\)")
_SPLICE = SPLICE.pattern.replace("([^", "(?:[^")
_DIGITS = r"[0-9]++(?:_[0-9]++)*+"
NUMBER = re.compile(rf"(?:{_DIGITS}(?:\.(?!\.)(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?{_DIGITS})?")
_TOKEN = re.compile(
    rf"""(?:[{_BLANK};]++|\#[^\n]*+)*+(?:
        (?P<split>(?i:do[{_BLANK}]++not|don['\u2019]t)(?!\w))
      | (?P<word>(?:{_LETTER}|{_SPLICE})(?:{_LETTER}++|[0-9]++|{_SPLICE})*+)
      | (?P<NUMBER>{NUMBER.pattern})
      | (?P<STRING>"[^"\n]*+")
      | (?P<quoted>["{_QUOTES}][^"{_QUOTES}\n]*+["{_QUOTES}]?)
      | (?P<comment>//[^\n]*+)
      | (?P<symbol>::=|\.\.|[<>!=:]=|<>|=[<>]|&&|\|\||.)
      | \Z)""",
    re.VERBOSE,
)


def tokenize(source: Source, report: Report) -> Iterator[Token]:
    """The source's tokens, then `$END`. Any word spelled as a keyword has that keyword's type."""
    base = last = source.base
    for match in _TOKEN.finditer(source.text.replace("\u2212", "-").replace("\u2013", "-")):
        kind = match.lastgroup
        if kind is None:
            break
        text, last = match[kind], base + match.end()
        start = last - len(text)
        if kind == "word" and text.isascii() and len(text) <= MAX_NAME:
            yield Token(start, last, TYPES.get(text.upper(), "NAME"), text)
        elif kind == "symbol" and text in TYPES:
            yield Token(start, last, TYPES[text], text)
        elif kind in ("NUMBER", "STRING"):
            yield Token(start, last, kind, text)
        elif meant := _unusual(kind, text, Node(start, last), report):
            yield Token(start, last, *meant)
    yield Token(last, last, "$END", "")


def _unusual(kind: str, text: str, at: Node, report: Report) -> tuple[str, str] | None:
    """The type and text of the token that was meant, if any."""
    if kind == "word":
        return _word(unicodedata.normalize("NFC", text), at, report)
    if kind == "quoted":
        if len(text) > 1 and text[-1] in f'"{_QUOTES}':
            report.add("E103", "text goes between straight double quotes", at, f'write "{text[1:-1][:80]}"')
            return "STRING", f'"{text[1:-1]}"'
        report.add("E103", "these quotes are never closed", at, 'add a `"` on the same line')
        return "STRING", f'"{text[1:]}"'
    if kind == "comment":
        report.add("E102", "`//` is not part of the language", at, "`#` starts a comment, and `DIV` divides")
    elif meant := "DO_NOT" if kind == "split" else _HABITS.get(text):
        report.add("E102", f"`{' '.join(text.split())}` is not part of the language", at, f"write `{meant}`")
        return TYPES[meant], meant
    else:
        _stray(text, at, report)
    return None


def _word(text: str, at: Node, report: Report) -> tuple[str, str] | None:
    if len(text) > MAX_NAME:
        report.abandon("E504", f"this name has more than {MAX_NAME} characters", at, "shorten it")
    bare = SPLICE.sub("_", text)
    if bare.isidentifier():
        return "NAME", text
    _stray(next((c for c in bare if not f"_{c}".isidentifier()), bare[0]), at, report)
    kept = "".join(c for c in text if c.isascii() or c.isidentifier())
    return (TYPES.get(kept.upper(), "NAME"), kept) if kept else None


def _stray(character: str, at: Node, report: Report) -> None:
    shown = f"`{character}`" if character.isprintable() else "an invisible character"
    hint = _STRAYS.get(character, "remove it")
    report.add("E101", f"{shown} (U+{ord(character):04X}) has no meaning here", at, hint)
