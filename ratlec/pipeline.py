"""Runs the compiler's stages on a text or a file."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict, Unpack

from ratle_ir import Delta
from ratle_ir.collector import collector_paused
from ratlec import files, stages
from ratlec.diagnostics import CompileError, Diagnostic
from ratlec.files import File
from ratlec.report import Abandon, Fault, Report
from ratlec.resolve.expressions import functions
from ratlec.resolve.vocabulary import Vocabulary
from ratlec.stages import Context, Operationalized, Parsed, Resolved
from ratlec.syntax.tokens import KEYWORDS


class Options(TypedDict, total=False):
    """`use` are vocabularies to begin with: shipped names, or paths. `after` is the advice given earlier.

    `confine` is a folder outside which `USE "file"` may not read.
    """

    use: str | Path | Iterable[str | Path]
    after: Iterable[Delta]
    optimize: bool
    confine: str | Path | None


@dataclass
class Compilation:
    """What the stages made, as far as they got. `delta` is None if there is an error.

    `paths` are the files that were read, at any depth.
    """

    delta: Delta | None = None
    diagnostics: tuple[Diagnostic, ...] = ()
    paths: tuple[Path, ...] = ()
    parsed: Parsed | None = field(default=None, repr=False)
    resolved: Resolved | None = field(default=None, repr=False)
    operationalized: Operationalized | None = field(default=None, repr=False)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.resolved.vocabulary if self.resolved else Vocabulary()

    def unwrap(self) -> Delta:
        """The delta, or else raise CompileError."""
        if self.delta is None:
            raise CompileError(self.diagnostics)
        return self.delta

    def completions(self) -> dict[str, list[str]]:
        """The words that an editor can offer, by kind. They are there even if the text has errors."""
        words = self.vocabulary
        return {
            "keyword": list(dict.fromkeys([*KEYWORDS, *functions()])),
            "vocabulary": files.vocabularies(),
            "input": words.input_names(),
            "field": list(dict.fromkeys(name for array in words.arrays.values() for name in array.fields)),
            "parameter": [found.name for found in words.parameters.values()],
            "value": list(dict.fromkeys(value for found in words.inputs.values() for value in found.values)),
            "action": words.action_names(),
            "term": list(words.terms.values()),
            "descriptor": list(dict.fromkeys(found.pattern for found in words.descriptors)),
            "quantifier": [found.name for found in words.quantifiers.values()],
            "group": [found.name for found in words.groups.values()],
            "property": [found.name for found in words.properties.values()],
            "rule": self.resolved.rule_names if self.resolved else [],
        }


def check_text(
    text: str, *, name: str = "advice.rtl", folder: str | Path | None = None, **options: Unpack[Options]
) -> Compilation:
    """Compile without raising. Messages call the text `name`, and `USE "file"` looks in `folder`."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    label = Path(name).name or "advice.rtl"
    file = File(Path(folder or options.get("confine") or ".") / label, name, label)
    result, report = Compilation(), Report()
    with collector_paused(), suppress(Abandon):
        _run(text, file, options, result, report)
    result.diagnostics, result.paths = report.diagnostics, tuple(report.paths)
    return result


def check_file(
    path: str | Path, *, name: str | None = None, folder: str | Path | None = None, **options: Unpack[Options]
) -> Compilation:
    """Compile a file without raising. `name` and `folder` are the file's own unless they are given."""
    try:
        text = files.read_exact(Path(path))
    except Fault as fault:
        return Compilation(None, (Diagnostic(fault.code, fault.message, None, fault.hint),))
    result = check_text(text, name=name or str(path), folder=folder or Path(path).parent, **options)
    result.paths = (Path(path), *result.paths)
    return result


@collector_paused()
def compile_text(
    text: str, *, name: str = "advice.rtl", folder: str | Path | None = None, **options: Unpack[Options]
) -> Delta:
    """Compile advice, or raise CompileError. `check_text` gives the warnings too."""
    return check_text(text, name=name, folder=folder, **options).unwrap()


@collector_paused()
def compile_file(
    path: str | Path, *, name: str | None = None, folder: str | Path | None = None, **options: Unpack[Options]
) -> Delta:
    """Compile a file of advice, or raise CompileError. `check_file` gives the warnings too."""
    return check_file(path, name=name, folder=folder, **options).unwrap()


def _run(text: str, file: File, options: Options, result: Compilation, report: Report) -> None:
    use, confine = options.get("use", ()), options.get("confine")
    use = [use] if isinstance(use, str | Path) else list(use)
    context = Context(use, list(options.get("after", ())), None if confine is None else Path(confine))
    result.parsed = stages.parse(text, file, report)
    result.resolved = stages.resolve(result.parsed, context, report)
    result.operationalized = stages.operationalize(result.resolved, report)
    lowered = stages.lower(result.operationalized, report)
    if not report.errors:
        circuit = stages.optimize(lowered) if options.get("optimize", True) else lowered
        result.delta = stages.finish(circuit, result.operationalized, report)
