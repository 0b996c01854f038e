"""Pictures of a delta: one panel for each rule, with activation flowing upward.

delta ─ links ─ panels ─ figures ─ layout ─ page ─▶ DOT, all positions fixed ─ Graphviz ─▶ SVG, PNG
"""

from collections.abc import Sequence

from ratle_ir import Delta, RatleError

FORMATS = ("svg", "png", "dot")


def draw(delta: Delta, format: str, *, rules: Sequence[int] | None = None) -> bytes:
    """The picture as a file's content. `rules` picks panels by their positions in `delta.rules`."""
    if format not in FORMATS:
        raise RatleError(f"cannot draw `{format}`: the picture formats are {', '.join(FORMATS)}")
    for position in rules or ():
        if not 0 <= position < len(delta.rules):
            raise RatleError(f"cannot draw the rule at position {position}: there are {len(delta.rules)}")

    from ratlec.render import export, page  # Graphviz is slow to import

    drawing = page.compose(delta, rules)
    return {"svg": export.svg, "png": export.png, "dot": export.dot}[format](drawing)
