"""The compiler's stages in order, and the functions that run them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict, Unpack

from ratle_ir import IR_VERSION, Delta, RatleError, Rule, fold, verify
from ratle_ir.collector import collector_paused
from ratle_ir.declarations import surviving
from ratlec import files
from ratlec.build import Lowered, identify
from ratlec.declarations import declarations_of
from ratlec.diagnostics import CompileError, Diagnostic
from ratlec.earlier import Earlier
from ratlec.files import File
from ratlec.report import Abandon, Fault, Report
from ratlec.resolve import checks
from ratlec.resolve.expand import Expander, Program, leaves
from ratlec.resolve.statements import Advice, Draft, resolve
from ratlec.resolve.vocabulary import Vocabulary, declare
from ratlec.syntax import tree
from ratlec.syntax.tokens import FUNCTIONS, KEYWORDS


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
    """What each stage made, as far as it got. `delta` is None if there is an error."""

    delta: Delta | None = None
    diagnostics: tuple[Diagnostic, ...] = ()
    syntax: list[tree.Node] = field(default_factory=list, repr=False)
    vocabulary: Vocabulary = field(default_factory=Vocabulary, repr=False)
    rule_names: list[str] = field(default_factory=list, repr=False)

    def unwrap(self) -> Delta:
        """The delta, or else raise CompileError."""
        if self.delta is None:
            raise CompileError(self.diagnostics)
        return self.delta

    def completions(self) -> dict[str, list[str]]:
        """The words that an editor can offer, by kind. They are there even if the text has errors."""
        words = self.vocabulary
        return {
            "keyword": [*KEYWORDS, *FUNCTIONS],
            "vocabulary": files.vocabularies(),
            "input": [found.name for found in words.inputs.values()],
            "value": list(dict.fromkeys(value for found in words.inputs.values() for value in found.values)),
            "action": [found.name for found in words.actions.values()],
            "term": list(words.terms.values()),
            "descriptor": list(dict.fromkeys(found.pattern for found in words.descriptors)),
            "quantifier": [found.name for found in words.quantifiers.values()],
            "group": [found.name for found in words.groups.values()],
            "property": [found.name for found in words.properties.values()],
            "rule": self.rule_names,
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
    result.diagnostics = report.diagnostics
    return result


def check_file(
    path: str | Path, *, name: str | None = None, folder: str | Path | None = None, **options: Unpack[Options]
) -> Compilation:
    """Compile a file without raising. `name` and `folder` are the file's own unless they are given."""
    try:
        text = files.read(Path(path))
    except Fault as fault:
        return Compilation(None, (Diagnostic(fault.code, fault.message, None, fault.hint),))
    return check_text(text, name=name or str(path), folder=folder or Path(path).parent, **options)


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
    after = list(options.get("after", ()))
    earlier, confine = Earlier(after), options.get("confine")
    expander = Expander(report, None if confine is None else Path(confine))
    is_soar = files.is_soar(file.path)
    result.syntax = [] if is_soar else expander.parse(file, text)
    use = options.get("use", ())
    use = [use] if isinstance(use, str | Path) else list(use)
    if is_soar and not use and (found := _vocabulary_beside(file, expander, earlier)):
        program = found
    else:
        program = _expand(expander, file, result.syntax, use, earlier)

    result.vocabulary = vocabulary = declare(program.declarations, report)
    vocabulary.terms |= {key: name for key, name in earlier.terms().items() if key not in vocabulary.inputs}
    known = [*earlier.forgotten, *(rule.id for rule in earlier.rules.values())]
    advice = resolve(program.statements, vocabulary, known, report)
    names = [*(rule.id for rule in earlier.rules.values()), *(draft.name for draft in advice.drafts)]
    result.rule_names = [name for name in dict.fromkeys(names) if name and not name.startswith("#")]

    rules, drafts = _rules(advice, report)
    delta = _header(vocabulary, program, advice)
    if is_soar and not report.errors:
        from ratlec.soar.program import Program as SoarProgram

        delta = SoarProgram(vocabulary, report, rules).read(file, text, delta, after, expander.confine)
        rules += delta.rules
    inherited = earlier.terms(without=[*advice.forgets, *(rule.id for rule in rules)])
    lowered = Lowered(rules, delta.inputs, inherited)
    checks.check_terms(advice, set(inherited), report)
    checks.check_circuit(lowered, advice, drafts, report)
    if not report.errors:
        checks.check_rules(drafts, report)
        result.delta = lowered.into(delta, options.get("optimize", True))
        verify(result.delta, bodies=False)


def _vocabulary_beside(file: File, expander: Expander, earlier: Earlier) -> Program | None:
    """The declarations of `rules.rtl`, for `rules.soar`. Without that file, earlier advice must have some."""
    name = file.path.with_suffix(".rtl").name
    with suppress(Fault):
        if files.beside(file, name, expander.confine, None).path.is_file():
            expander.use(name, True, file)
            expander.program.statements.clear()
            return expander.program
    if not earlier.vocabulary:
        hint = f"name one with --use, or put it beside the rules as `{name}`"
        expander.report.abandon("E602", f"`{file.name}` needs a vocabulary", None, hint)
    return None


def _expand(
    expander: Expander, file: File, items: list[tree.Node], use: Sequence[str | Path], earlier: Earlier
) -> Program:
    here = File(Path("-"), "-", "-")
    for target in use:
        is_path = isinstance(target, Path) or not target.isidentifier()
        expander.use(str(target), is_path, here)
    if earlier.vocabulary and not use and not _declares_vocabulary(items):
        own = [expander.report.text(item) for item in items]
        try:
            lines, _, _ = declarations_of(earlier.vocabulary)
        except RatleError as error:
            hint = f"declare one in this file: {str(error).splitlines()[0]}"
            expander.report.abandon("E005", "the earlier advice's vocabulary cannot be read", None, hint)
        text = "\n".join(surviving(lines, own))
        inherited = File(Path("-"), "<earlier advice>", "<earlier advice>")
        expander.add_vocabulary(inherited, text)
    expander.add_file(file, items)
    return expander.program


def _declares_vocabulary(items: list[tree.Node]) -> bool:
    """Derived inputs and fuzzy terms only add to a vocabulary."""
    return any(
        isinstance(leaf, tree.Use | tree.Actions) or (isinstance(leaf, tree.Input) and not leaf.formula)
        for leaf, _ in leaves(items)
    )


def _rules(advice: Advice, report: Report) -> tuple[list[Rule], list[Draft]]:
    """The rules, each once, and the draft of each."""
    rules: dict[str, tuple[Rule, Draft]] = {}
    for draft in advice.drafts:
        nodes = dict.fromkeys(entry.rule[0] if entry.rule else entry.node for entry in draft.entries)
        strength = 1.0 if draft.strength is None else draft.strength
        places = tuple(map(report.place, nodes))
        rule = identify(
            Rule(id=draft.name, digest="", places=places, strength=strength, body=tuple(draft.body))
        )
        _, first = rules.setdefault(fold(rule.id), (rule, draft))
        if first is not draft and not report.errors:
            checks.report_repeat(draft, first, report)
    return [rule for rule, _ in rules.values()], [draft for _, draft in rules.values()]


def _header(vocabulary: Vocabulary, program: Program, advice: Advice) -> Delta:
    return Delta.model_construct(
        ir_version=IR_VERSION,
        environment=vocabulary.environment,
        inputs=tuple(vocabulary.inputs.values()),
        actions=tuple(vocabulary.actions.values()),
        forgets=tuple(advice.forgets),
        declarations=tuple(program.texts),
        attributes=tuple(vocabulary.attributes),
    )
