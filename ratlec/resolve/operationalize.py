"""Puts what each phrase means in the place of its words."""

from dataclasses import replace
from typing import Any, TypeVar, cast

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


def work_out(part: Part, conditions: Conditions, spans: Spans) -> Part:
    """A statement or a condition, or a tuple of either, with no phrase left unexpanded."""
    new: Any
    if isinstance(part, tuple):
        return cast(Part, tuple([work_out(inner, conditions, spans) for inner in part]))
    if isinstance(part, Unexpanded):
        new = conditions.expand(part)
    elif fields := _FIELDS.get(type(part)):
        new = replace(cast(Any, part), **{x: work_out(getattr(part, x), conditions, spans) for x in fields})
    else:
        return part
    return cast(Part, spans.carry(part, new))
