"""Fills in the report's template."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources
from typing import TYPE_CHECKING

import jinja2
from markupsafe import Markup

from ratle.explain import wording
from ratle.explain.review import Review
from ratle.report import curve, listing
from ratle.training import Outcome
from ratle_ir import Delta, RatleError

if TYPE_CHECKING:
    from ratle.agent import Agent

#: The most rules that are drawn, and the most links in all that they may have.
MOST_PICTURES, MOST_LINKS = 8, 400
#: The film's frames, and its width in pixels.
FRAMES, FILM_WIDTH = 40, 400


@dataclass(frozen=True)
class Tools:
    """What the report borrows from the compiler."""

    draw: Callable[..., bytes]  # ratlec.render.draw
    decompile: Callable[[Delta], str]


def report(
    agent: "Agent", review: Review, outcome: Outcome, tools: Tools, threshold: float | None = None
) -> str:
    """The page. `threshold` is the return that counts as solving the task."""
    history, refinement = agent.history, review.refinement
    pages = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    pages.filters.update(figure=wording.figure, share=wording.share, strength=wording.strength)
    pages.filters.update(change=wording.change, tally=wording.tally, words=listing.words)
    files = resources.files(__package__)
    drawn = _worth_drawing(review)
    return pages.from_string((files / "report.html.jinja").read_text("utf-8")).render(
        style=Markup((files / "report.css").read_text("utf-8")),
        agent=agent,
        outcome=outcome,
        review=review,
        refinement=refinement,
        frame=curve,
        threshold=threshold,
        curve=curve.curve(history.evaluations, history.arrivals, threshold) if history.evaluations else None,
        pairs=list(listing.side_by_side(review.given, refinement.advice)) if refinement.changed else [],
        program=_program(refinement.advice, tools) if refinement.changed else "",
        drawn=len(drawn),
        pictures=[_picture(delta, drawn, tools) for delta in (review.given, review.trained) if drawn],
        film=None if outcome.reason == "stopped" else _film(agent),
    )


def _worth_drawing(review: Review) -> list[int]:
    sizes = dict.fromkeys((rule.id for rule in review.given.rules), 0)
    for link in review.given.links:
        for rule in link.rules:
            sizes[rule] += 1
    drawn: list[int] = []
    links = 0
    for at in wording.most_urgent(review.verdicts, MOST_PICTURES):
        links += sizes[review.verdicts[at].rule]
        drawn += [at] if links <= MOST_LINKS or not drawn else []
    return drawn


def _picture(delta: Delta, rules: list[int], tools: Tools) -> Markup:
    return Markup(tools.draw(delta, "svg", rules=rules).decode())


def _program(advice: Delta, tools: Tools) -> str:
    try:
        return tools.decompile(advice)
    except RatleError:  # Soar's rules have a printer of their own.
        return ""


def _film(agent: "Agent") -> str | None:
    from ratle.recording import film

    try:
        return base64.b64encode(film(agent, most_frames=FRAMES, widest=FILM_WIDTH)).decode()
    except RatleError:  # The environment can't draw itself.
        return None
