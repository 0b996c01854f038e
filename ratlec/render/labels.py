"""Words and numbers as Graphviz's HTML-like labels. All users' text passes through `line`."""

import html
import re
import textwrap
from collections.abc import Iterable

INK = "#1f2937"
FAINT = "#5b6675"
#: Whoever views an SVG may lack DejaVu. Verdana has nearly its widths.
SANS = "DejaVu Sans,Verdana,sans-serif"
MONO = "DejaVu Sans Mono,Menlo,Consolas,monospace"

_BEFORE_A_CLAUSE = re.compile(
    r"(?:(?<= IS)|(?<= ARE)) (?=\()| (?=(?:AND|OR|THEN|ELSE|ELSEIF|REPEAT|UNTIL|DO) (?![^()]*\)))",
    re.IGNORECASE,
)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """The text, with a replacement character for each one that XML cannot hold."""
    return _NOT_XML.sub("\ufffd", text)


def wrap(text: str, width: int, max_lines: int) -> list[str]:
    """At most `max_lines` lines, broken between clauses if possible."""
    words = " ".join(text.split())[: (width + 1) * (max_lines + 1)]
    lines: list[str] = []
    for clause in _BEFORE_A_CLAUSE.split(words):
        if lines and len(lines[-1]) + len(clause) < width:
            lines[-1] += f" {clause}"
        else:
            lines += textwrap.wrap(clause, width, break_on_hyphens=False)
    return at_most(lines, max_lines)


def at_most(lines: list[str], how_many: int) -> list[str]:
    """The first lines, ending in an ellipsis if there were more."""
    return lines if len(lines) <= how_many else [*lines[: how_many - 1], lines[how_many - 1] + "…"]


def line(text: str, size: float, color: str = INK, *, bold: bool = False, face: str = SANS) -> str:
    # Graphviz expands \N, \G and the like even here, and its lexer stumbles on a lone bracket.
    escaped = html.escape(printable(text)).replace("\\", "\\\\").replace("]", "&#93;")
    content = f"<B>{escaped}</B>" if bold else escaped
    return f'<FONT FACE="{face}" POINT-SIZE="{size}" COLOR="{color}">{content}</FONT>'


def label(lines: Iterable[str], align: str = "CENTER") -> str:
    rows = "".join(f'<TR><TD ALIGN="{align}">{row}</TD></TR>' for row in lines) or "<TR><TD></TD></TR>"
    return f'<<TABLE BORDER="0" CELLPADDING="0" CELLSPACING="1">{rows}</TABLE>>'


def number(value: float, *, signed: bool = False) -> str:
    """Three significant digits, with an exponent only for the very large and very small."""
    text = f"{float(f'{value:.3g}'):{'+' if signed else ''}g}" if value else "0"
    return text.replace("-", "\N{MINUS SIGN}")


def count(how_many: int, noun: str) -> str:
    return f"{how_many:,} {noun}{'' if how_many == 1 else 's'}"
