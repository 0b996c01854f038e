"""A delta's vocabulary, as source text and as names to resolve against."""

import re
from contextlib import suppress
from pathlib import Path

from ratle_ir import Action, Delta, Input, RatleError, fold
from ratle_ir.delta import OPERATORS, Scalar
from ratlec.diagnostics import CompileError
from ratlec.files import File
from ratlec.printer import number
from ratlec.report import Abandon, Report
from ratlec.resolve.expand import Expander
from ratlec.resolve.vocabulary import Vocabulary, declare

_HEAD = re.compile(r"(?i:INPUT|PROPERTY|QUANTIFIER)\s+\w+(?=\s|$)|(?i:ENVIRONMENT)")


def declarations_of(delta: Delta) -> tuple[list[str], Vocabulary, Report]:
    """Declarations that give just the delta's inputs and actions, and the result of reading them.

    They are the teacher's own where those still do. An agent's advice holds the declarations of
    all its deltas, so of two with one name the later counts.
    """
    latest = {fold(head[0]) if (head := _HEAD.match(text)) else text: text for text in delta.declarations}
    texts = list(latest.values())
    vocabulary, report = _read(texts)
    same_inputs = set(vocabulary.inputs.values()) == set(delta.inputs)
    if report.errors or not same_inputs or tuple(vocabulary.actions.values()) != delta.actions:
        texts = _spelled_out(delta)
        vocabulary, report = _read(texts)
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
        *map(_input, delta.inputs),
        *map(_action, delta.actions),
        *(f"ATTRIBUTE {_setting(*pair)}" for pair in delta.attributes),
    ]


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
