"""A delta's vocabulary, as source text and as names to resolve against."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ratle_ir import Action, Delta, Input, RatleError
from ratle_ir.declarations import is_fuzzy
from ratle_ir.delta import OPERATORS, Scalar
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
    same_inputs = set(vocabulary.inputs.values()) == set(delta.inputs)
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
    holders = {found.index: found for found in inputs if not found.formula}
    others = [
        replace(found, index=None, formula=(f"input:{holders[found.index].name}",))
        for found in inputs
        if not found.formula and holders[found.index] is not found
    ]
    return [*holders.values(), *others, *(found for found in inputs if found.formula)]


def _input(found: Input) -> str:
    kind = f"IN [{number(found.low)}, {number(found.high)}]"
    if found.type != "real":
        others = {"integer": f"INTEGER {kind}", "boolean": "BOOLEAN"}
        kind = others.get(found.type, f"ONE_OF ({', '.join(found.values)})")
    if found.formula:
        return f"INPUT {found.name} {kind} ::= {_infix(found.formula)}"
    return f"INPUT {found.name} AT {found.index} {kind}"


def _infix(formula: tuple[float | str, ...]) -> str:
    stack: list[str] = []
    for item in formula:
        if not isinstance(item, str):
            stack.append(number(item))
        elif item not in OPERATORS:
            stack.append(item.removeprefix("input:"))
        elif OPERATORS[item] == 1:
            stack.append(f"{'-' if item == 'NEG' else item}({stack.pop()})")
        else:
            right, left = stack.pop(), stack.pop()
            stack.append(f"ATAN2({left}, {right})" if item == "ATAN2" else f"({left} {item} {right})")
    return stack[0]


def _action(action: Action) -> str:
    point = f" = [{', '.join(map(number, action.point))}]" if action.point else ""
    operator = f" WITH {', '.join(_setting(*pair) for pair in action.operator)}" if action.operator else ""
    return f"ACTION {action.name}{point}{operator}"


def _setting(name: str, value: Scalar) -> str:
    return f'"{name}" = "{value}"' if isinstance(value, str) else f'"{name}" = {value}'
