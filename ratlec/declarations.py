"""A delta's vocabulary, as source text and as names to resolve against."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ratle_ir import Action, Delta, Input, RatleError
from ratle_ir.declarations import is_fuzzy
from ratle_ir.delta import Scalar
from ratle_ir.expressions import Call, Expression
from ratle_ir.operators import OPERATORS
from ratlec.diagnostics import CompileError
from ratlec.files import File
from ratlec.printer import number
from ratlec.report import Abandon, Report
from ratlec.resolve.expand import Expander
from ratlec.resolve.vocabulary import Vocabulary, declare


def declarations_of(delta: Delta) -> tuple[list[str], Vocabulary, Report]:
    """Declarations that give just the delta's inputs and actions, and the result of reading them.

    They are the teacher's own where those still do, which they may not once an agent has been given
    several vocabularies.
    """
    texts = list(delta.declarations)
    vocabulary, report = _read(texts)
    same_inputs = set(vocabulary.inputs.values()) == {replace(item, double=False) for item in delta.inputs}
    if report.errors or not same_inputs or tuple(vocabulary.actions.values()) != delta.actions:
        for words in (list(filter(is_fuzzy, texts)), []):
            vocabulary, report = _read(texts := [*_spelled_out(delta), *words])
            if not report.errors:
                break
    elif delta.environment and not vocabulary.environment:
        texts.insert(0, f'ENVIRONMENT "{delta.environment}"')
    if report.errors:
        raise CompileError(report.diagnostics)
    for name in [found.name for found in delta.inputs] + [action.name for action in delta.actions]:
        if not name.isidentifier():
            raise RatleError(f"the delta has the name `{name}`, which advice cannot spell")
    return texts, vocabulary, report


def _read(texts: list[str]) -> tuple[Vocabulary, Report]:
    report = Report()
    expander = Expander(report, None)
    with suppress(Abandon):
        expander.add_vocabulary(File(Path("-"), "<the delta's vocabulary>", "-"), "\n".join(texts))
        return declare(expander.program.declarations, report), report
    return Vocabulary(), report


def _spelled_out(delta: Delta) -> list[str]:
    return [
        *([f'ENVIRONMENT "{delta.environment}"'] if delta.environment else []),
        *map(_input, _one_to_a_slot(delta.inputs)),
        *map(_action, delta.actions),
        *(f"ATTRIBUTE {_setting(*pair)}" for pair in delta.attributes),
    ]


def _one_to_a_slot(inputs: tuple[Input, ...]) -> list[Input]:
    """Where vocabularies gave a slot several names, the latest takes it and the others are derived."""
    holders = {found.index: found for found in inputs if found.formula is None}
    others = [
        replace(found, index=None, formula=f"input:{holders[found.index].name}")
        for found in inputs
        if found.formula is None and holders[found.index] is not found
    ]
    return [*holders.values(), *others, *(found for found in inputs if found.formula is not None)]


def _input(found: Input) -> str:
    kind = f"IN [{number(found.low)}, {number(found.high)}]"
    if found.type != "real":
        others = {"integer": f"INTEGER {kind}", "boolean": "BOOLEAN"}
        kind = others.get(found.type, f"ONE_OF ({', '.join(found.values)})")
    if found.formula is not None:
        return f"INPUT {found.name} {kind} ::= {_infix(found.formula)}"
    return f"INPUT {found.name} AT {found.index} {kind}"


def _infix(node: Expression) -> str:
    if not isinstance(node, Call):
        return number(node) if isinstance(node, float) else str(node).removeprefix("input:")
    parts = list(map(_infix, node.arguments))
    if len(parts) > 1 and OPERATORS[node.operator].infix:
        return f"({f' {node.operator} '.join(parts)})"
    return f"{'-' if node.operator == 'NEG' else node.operator}({', '.join(parts)})"


def _action(action: Action) -> str:
    point = f" = [{', '.join(map(number, action.point))}]" if action.point else ""
    operator = f" WITH {', '.join(_setting(*pair) for pair in action.operator)}" if action.operator else ""
    return f"ACTION {action.name}{point}{operator}"


def _setting(name: str, value: Scalar) -> str:
    return f'"{name}" = "{value}"' if isinstance(value, str) else f'"{name}" = {value}'
