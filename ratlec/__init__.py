"""The advice compiler."""

from ratlec.build import rebuild
from ratlec.decompiler import decompile
from ratlec.diagnostics import CompileError, Diagnostic, Span, render_diagnostics
from ratlec.files import vocabularies, vocabulary_for
from ratlec.pipeline import Compilation, check_file, check_text, compile_file, compile_text

__all__ = [
    "Compilation",
    "CompileError",
    "Diagnostic",
    "Span",
    "check_file",
    "check_text",
    "compile_file",
    "compile_text",
    "decompile",
    "rebuild",
    "render_diagnostics",
    "vocabularies",
    "vocabulary_for",
]
