"""The compiler's stages. Each is a function from the result of the one before to a result of its own.

parse           text -> Parsed                  the syntax tree
resolve         Parsed -> Resolved              USE and FOREACH written out; names and types checked
operationalize  Resolved -> Operationalized     descriptors and quantifiers worked out into comparisons
lower           Operationalized -> Lowered      a circuit of gates
optimize        Lowered -> Optimized            a smaller circuit with the same logic

A stage adds what is wrong to the report and goes on if it can, so that one run finds many errors.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ratle_ir import IR_VERSION, Delta, DeltaError, RatleError, Rule, Source, fold, verify
from ratle_ir.declarations import surviving
from ratlec import build, files
from ratlec.build import Lowered, Optimized, identify
from ratlec.declarations import declarations_of
from ratlec.earlier import Earlier
from ratlec.files import File
from ratlec.report import Fault, Report
from ratlec.resolve import checks
from ratlec.resolve.expand import Expander, Program, leaves, parse_file
from ratlec.resolve.operationalize import work_out
from ratlec.resolve.spans import Spans
from ratlec.resolve.statements import Advice, Draft, resolve_statements
from ratlec.resolve.vocabulary import Vocabulary
from ratlec.syntax import tree


@dataclass(frozen=True)
class Context:
    """What a file is compiled in: vocabularies to begin with, earlier advice, and where USE may read."""

    use: Sequence[str | Path] = ()
    after: Sequence[Delta] = ()
    confine: Path | None = None


@dataclass(frozen=True)
class Parsed:
    """One file's syntax tree. Soar has no `items`: its commands are run as they are read, by `resolve`."""

    file: File
    text: str
    items: list[tree.Node]


@dataclass(frozen=True)
class Resolved:
    """The program with every name bound to its declaration. Its phrases are still words.

    `header` is the delta without its advice, though with any Soar rules. `spans` says where in the
    source each part of a rule stands: see Spans.
    """

    vocabulary: Vocabulary
    header: Delta
    advice: Advice
    earlier: Earlier
    spans: Spans

    @property
    def rule_names(self) -> list[str]:
        """The names that FORGET may take."""
        names = [*(rule.id for rule in self.earlier.rules.values()), *(d.name for d in self.advice.drafts)]
        return [name for name in dict.fromkeys(names) if name and not name.startswith("#")]


@dataclass(frozen=True)
class Operationalized:
    """Rules that test only inputs and terms, each once and with its id, and the draft of each."""

    resolved: Resolved
    rules: list[Rule]
    drafts: list[Draft]


def parse(text: str, file: File, report: Report) -> Parsed:
    return Parsed(file, text, [] if files.is_soar(file.path) else parse_file(file, text, report))


def resolve(parsed: Parsed, context: Context, report: Report) -> Resolved:
    earlier, spans = Earlier(context.after), Spans(report)
    expander = Expander(report, context.confine, spans)
    _expand(parsed, context, earlier, expander)
    program, vocabulary, expressions = expander.program, expander.declare(), expander.declarer.expressions
    vocabulary.terms |= {key: name for key, name in earlier.terms().items() if not vocabulary.declares(key)}
    known = [*earlier.forgotten, *(rule.id for rule in earlier.rules.values())]
    advice = resolve_statements(program.statements, vocabulary, expressions, known, report, spans)
    header = _header(vocabulary, program, advice)
    if not files.is_soar(parsed.file.path):
        own = Source(name=report.sources[0].label, text=report.sources[0].given)
        header = header.model_copy(update={"sources": (own, *program.used)})
    if files.is_soar(parsed.file.path) and not report.errors:
        from ratlec.soar.program import Program as SoarProgram

        soar = SoarProgram(vocabulary, report, [draft.name for draft in advice.drafts])
        header = soar.read(parsed.file, parsed.text, header, context.after, context.confine)
    return Resolved(vocabulary, header, advice, earlier, spans)


def operationalize(resolved: Resolved, report: Report) -> Operationalized:
    rules: dict[str, tuple[Rule, Draft]] = {}
    for draft in resolved.advice.drafts:
        if draft.has_phrases:
            body = [work_out(part, resolved.advice.conditions, resolved.spans) for part in draft.body]
            draft = replace(draft, body=body)
        nodes = dict.fromkeys(entry.rule[0] if entry.rule else entry.node for entry in draft.entries)
        rule = identify(draft.rule(tuple(map(report.place, nodes))))
        _, first = rules.setdefault(fold(rule.id), (rule, draft))
        if first is not draft and not report.errors:
            checks.report_repeat(draft, first, report)
    listed = [*(rule for rule, _ in rules.values()), *resolved.header.rules]
    return Operationalized(resolved, listed, [draft for _, draft in rules.values()])


def lower(program: Operationalized, report: Report) -> Lowered:
    resolved, advice = program.resolved, program.resolved.advice
    inherited = resolved.earlier.terms(without=[*advice.forgets, *(rule.id for rule in program.rules)])
    lowered = build.lower(resolved.header, program.rules, inherited)
    checks.check_terms(advice, set(inherited), report)
    checks.check_circuit(lowered, advice, program.drafts, report)
    if not report.errors:
        checks.check_rules(program.drafts, resolved.vocabulary.analysis.partial, report)
    return lowered


def optimize(lowered: Lowered) -> Optimized:
    return build.optimized(lowered)


def finish(circuit: Lowered | Optimized, program: Operationalized, report: Report) -> Delta | None:
    """Give the circuit its weights, and hold the delta to the IR's limits and to its own expectations."""
    delta, resolved = circuit.delta(), program.resolved
    work = resolved.vocabulary.checker.work
    try:
        verify(delta, bodies=False)
    except DeltaError as error:
        if not work:
            raise
        hint = "NEVER has copies of its own of the aggregates that read a PARAM"
        report.abandon("E508", str(error).rpartition(": ")[2], None, hint)
    if delta.expectations:
        whole = build.with_terms_of(delta, resolved.earlier.rules.values())
        checks.check_expectations(whole, resolved.advice, program.drafts, work, report)
    return None if report.errors else delta


def _expand(parsed: Parsed, context: Context, earlier: Earlier, expander: Expander) -> None:
    file, report = parsed.file, expander.report
    if files.is_soar(file.path) and not context.use and _use_vocabulary_beside(file, expander, earlier):
        return
    for target in context.use:
        is_path = isinstance(target, Path) or not target.isidentifier()
        expander.use(str(target), is_path, File(Path("-"), "-", "-"))
    if earlier.vocabulary and not context.use and not _declares_vocabulary(parsed.items):
        try:
            lines, _, _ = declarations_of(earlier.vocabulary)
        except RatleError as error:
            hint = f"declare one in this file: {str(error).splitlines()[0]}"
            report.abandon("E005", "the earlier advice's vocabulary cannot be read", None, hint)
        text = "\n".join(surviving(lines, map(report.text, parsed.items)))
        expander.add_vocabulary(File(Path("-"), "<earlier advice>", "<earlier advice>"), text)
    expander.add_file(file, parsed.items)


def _use_vocabulary_beside(file: File, expander: Expander, earlier: Earlier) -> bool:
    """Take the declarations of `rules.rtl` for `rules.soar`. Without it, earlier advice must have some."""
    name = file.path.with_suffix(".rtl").name
    with suppress(Fault):
        if files.beside(file, name, expander.confine, None).path.is_file():
            expander.use(name, True, file)
            expander.program.statements.clear()
            return True
    if not earlier.vocabulary:
        hint = f"name one with --use, or put it beside the rules as `{name}`"
        expander.report.abandon("E602", f"`{file.name}` needs a vocabulary", None, hint)
    return False


def _declares_vocabulary(items: list[tree.Node]) -> bool:
    """Derived inputs and fuzzy terms only add to a vocabulary."""
    return any(
        isinstance(leaf, tree.Use | tree.Actions) or (isinstance(leaf, tree.Input) and not leaf.formula)
        for leaf, _ in leaves(items)
    )


def _header(vocabulary: Vocabulary, program: Program, advice: Advice) -> Delta:
    return Delta.model_construct(
        ir_version=IR_VERSION,
        environment=vocabulary.environment,
        inputs=tuple(vocabulary.inputs.values()),
        actions=tuple(vocabulary.actions.values()),
        controls=tuple(vocabulary.controls.values()),
        parameters=tuple(vocabulary.parameters.values()),
        expectations=tuple(expected.expectation for expected in advice.expected),
        forgets=tuple(advice.forgets),
        declarations=tuple(program.texts),
        attributes=tuple(vocabulary.attributes),
    )
