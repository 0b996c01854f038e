"""Puts what each phrase means in the place of its words."""

from dataclasses import replace
from typing import Any, TypeVar

from ratle_ir import logic
from ratlec.resolve.conditions import Conditions, Unexpanded
from ratlec.resolve.spans import Spans

Part = TypeVar("Part")

#: The fields under which a phrase may lie.
_FIELDS: dict[type, tuple[str, ...]] = {
    logic.If: ("branches", "otherwise"),
    logic.Branch: ("condition", "conclusions"),
    logic.Repeat: ("when", "until"),
    logic.While: ("condition",),
    logic.And: ("parts",),
    logic.Or: ("parts",),
    logic.Not: ("part",),
}


def work_out(statement: Part, conditions: Conditions, spans: Spans) -> Part:
    def visit(part: Any) -> Any:
        if isinstance(part, tuple):
            return tuple([visit(inner) for inner in part])
        if isinstance(part, Unexpanded):
            return spans.carry(part, conditions.expand(part))
        if fields := _FIELDS.get(type(part)):
            return spans.carry(part, replace(part, **{name: visit(getattr(part, name)) for name in fields}))
        return part

    worked_out: Part = visit(statement)
    return worked_out
