"""A delta's vocabulary, as source text and as names to resolve against."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from ratle_ir import Action, Control, Delta, Input, Parameter, RatleError, fold
from ratle_ir.declarations import defines, is_fuzzy
from ratle_ir.delta import Scalar
from ratlec.diagnostics import CompileError
from ratlec.expression_printer import as_test, number
from ratlec.files import File
from ratlec.report import Abandon, Report
from ratlec.resolve.expand import Expander
from ratlec.resolve.spans import Spans
from ratlec.resolve.vocabulary import Vocabulary

_INDICES = re.compile(r"\[(\d{1,9}(?:, \d{1,9})*)\]$")


def declarations_of(delta: Delta) -> tuple[list[str], Vocabulary, Report]:
    """Declarations that give just the delta's inputs, actions and parameters, and the result of reading them.

    They are the teacher's own where those still do, which they may not once an agent has been given
    several vocabularies.
    """
    texts = list(delta.declarations)
    vocabulary, report = _read(texts)
    if tuned := {("param", fold(x.name)): x for x in {*delta.parameters} - {*vocabulary.parameters.values()}}:
        texts = [
            _parameter(tuned[key]) if (key := defines(text) or ("", "")) in tuned else text for text in texts
        ]
        vocabulary, report = _read(texts)
    if report.errors or not gives(vocabulary, delta):
        for words in (list(filter(is_fuzzy, texts)), []):
            vocabulary, report = _read(texts := [*_spelled_out(delta), *words])
            if not report.errors:
                break
    elif delta.environment and not vocabulary.environment:
        texts.insert(0, f'ENVIRONMENT "{delta.environment}"')
    if report.errors:
        raise CompileError(report.diagnostics)
    if lost := _names(delta.inputs, delta.parameters, delta.actions, delta.controls) - _names(
        vocabulary.inputs.values(),
        vocabulary.parameters.values(),
        vocabulary.actions.values(),
        vocabulary.controls.values(),
    ):
        raise RatleError(f"the delta has the name `{min(lost)}`, which advice cannot spell")
    return texts, vocabulary, report


def _names(*tables: Iterable[Input | Parameter | Action | Control]) -> set[str]:
    return {item.name for table in tables for item in table}


def gives(vocabulary: Vocabulary, delta: Delta) -> bool:
    return (
        set(map(_as_declared, vocabulary.inputs.values())) == set(map(_as_declared, delta.inputs))
        and set(vocabulary.parameters.values()) == set(delta.parameters)
        and tuple(vocabulary.actions.values()) == delta.actions
        and tuple(vocabulary.controls.values()) == delta.controls
    )


def _as_declared(found: Input) -> Input:
    """The same for a formula of format 1 as for its text."""
    return found if found.formula is None else replace(found, formula=as_test(found.formula), double=False)


def _read(texts: list[str]) -> tuple[Vocabulary, Report]:
    report = Report()
    expander = Expander(report, None, Spans(report))
    with suppress(Abandon):
        expander.add_vocabulary(File(Path("-"), "<the delta's vocabulary>", "-"), "\n".join(texts))
        return expander.declare(), report
    return Vocabulary(), report


def _spelled_out(delta: Delta) -> list[str]:
    inputs = groupby(_one_to_a_slot(delta.inputs), lambda found: found.name.partition(".")[0])
    actions: list[Action | Control] = [*delta.actions, *delta.controls]
    arrays = groupby(actions, lambda action: _INDICES.sub("", action.name))
    return [
        *([f'ENVIRONMENT "{delta.environment}"'] if delta.environment else []),
        *map(_parameter, delta.parameters),
        *(_input(name, list(fields)) for name, fields in inputs),
        *(_action(name, list(elements)[-1]) for name, elements in arrays),
        *(f"ATTRIBUTE {_setting(*pair)}" for pair in delta.attributes),
    ]


def _one_to_a_slot(inputs: tuple[Input, ...]) -> list[Input]:
    """Where vocabularies gave a slot several names, the latest takes it and the others are derived."""
    observed = [found for found in inputs if found.formula is None]
    holders = {(x.part, x.index, x.name if x.shape else ""): x for x in observed}
    others = [
        replace(found, index=None, part=None, formula=f"input:{holder.name}")
        for found in observed
        if not found.shape and (holder := holders[found.part, found.index, ""]) is not found
    ]
    return [*holders.values(), *others, *(found for found in inputs if found.formula is not None)]


def _parameter(found: Parameter) -> str:
    bounds = (
        ""
        if found.low is None or found.high is None or not found.tunable
        else f" {_range(found.low, found.high)}"
    )
    return f"{'PARAM' if found.tunable else 'CONST'} {found.name} = {number(found.value)}{bounds}"


def _input(name: str, fields: list[Input]) -> str:
    first = fields[0]
    if first.formula is not None:
        return f"INPUT {first.name} {_kind(first)} ::= {as_test(first.formula)}"
    shape = f"[{', '.join(map(str, first.shape))}]" if first.shape else ""
    part = "" if first.part is None else f' FROM "{first.part}"'
    kind = _kind(first)
    if first.name != name:
        kind = f"FIELDS ({', '.join(f'{x.name[len(name) + 1 :]} {_kind(x)}' for x in fields)})"
    return f"INPUT {name}{shape}{part} AT {first.index} {kind}"


def _kind(found: Input) -> str:
    bounds = _range(found.low, found.high)
    kinds = {"real": bounds, "integer": f"INTEGER {bounds}", "boolean": "BOOLEAN"}
    return kinds.get(found.type, f"ONE_OF ({', '.join(found.values)})")


def _range(low: float, high: float) -> str:
    return f"IN [{number(low)}, {number(high)}]"


def _action(name: str, last: Action | Control) -> str:
    """An array's last element gives its shape."""
    if indices := _INDICES.search(last.name):
        name += f"[{', '.join(str(int(index) + 1) for index in indices[1].split(', '))}]"
    if isinstance(last, Control):
        return f"ACTION {name} {'INTEGER ' * last.integer}{_range(last.low, last.high)}"
    point = f" = [{', '.join(map(number, last.point))}]" if last.point else ""
    operator = f" WITH {', '.join(_setting(*pair) for pair in last.operator)}" if last.operator else ""
    return f"ACTION {name}{point}{operator}"


def _setting(name: str, value: Scalar) -> str:
    return f'"{name}" = "{value}"' if isinstance(value, str) else f'"{name}" = {value}'
