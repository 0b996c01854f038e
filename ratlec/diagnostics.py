"""Errors and warnings as data, and their view in a terminal."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ratle_ir import RatleError


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of source text. Lines and columns count from 1, and the end is exclusive.

    `excerpt` is its first line, cut short if that is long, and `indent` is where the span starts in it.
    """

    file: str
    line: int
    column: int
    end_line: int
    end_column: int
    excerpt: str = ""
    indent: int = 0


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """An error (its code starts with E) or a warning (W). `related` are other places, each with a remark."""

    code: str
    message: str
    span: Span | None = None
    hint: str = ""
    related: tuple[tuple[Span, str], ...] = ()

    @property
    def severity(self) -> Literal["error", "warning"]:
        return "warning" if self.code.startswith("W") else "error"

    def __str__(self) -> str:
        lines = [f"{self.severity}[{self.code}]: {self.message}"]
        if self.span is None:
            lines += [f"  {self.hint}"] * bool(self.hint)
        places = [(self.span, self.hint), *self.related] if self.span else self.related
        margin = max((len(str(span.line)) for span, _ in places), default=0)
        for at, (span, remark) in enumerate(places):
            lines += _show(span, remark, margin, "-" if at else "^")
        return "\n".join(map(_printable, lines))


class CompileError(RatleError):
    """The advice has errors. `diagnostics` holds them all, with the warnings."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return render_diagnostics(self.diagnostics)


def render_diagnostics(diagnostics: Iterable[Diagnostic]) -> str:
    return "\n\n".join(map(str, diagnostics))


def _show(span: Span, remark: str, margin: int, mark: str) -> list[str]:
    before, rest = span.excerpt[: span.indent], span.excerpt[span.indent :]
    marked = rest[: span.end_column - span.column] if span.end_line == span.line else rest.rstrip()
    pointer = " " * _width(before) + mark * max(1, _width(marked))
    return [
        f"{'':{margin}} ┌─ {span.file}:{span.line}:{span.column}",
        f"{span.line:{margin}} │ {span.excerpt}".rstrip(),
        f"{'':{margin}} │ {pointer} {remark}".rstrip(),
    ]


def _width(text: str) -> int:
    """How many cells of a terminal the text takes."""
    visible = (c for c in text if unicodedata.category(c) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in visible)


def _printable(line: str) -> str:
    """Keep tabs from shifting the pointer, and control characters from reaching the terminal."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in line)
