"""Fills in the report's template."""

import base64
from importlib import resources
from itertools import islice

import jinja2
from markupsafe import Markup

from ratle.explain import wording
from ratle.explain.policy import AdvisedPolicy
from ratle.explain.review import Review
from ratle.report import curve, listing
from ratle.training import Outcome
from ratle_ir import Delta, RatleError
from ratlec.render import draw

#: The most rules that are drawn, and the most links in all that they may have.
MOST_PICTURES, MOST_LINKS = 8, 200
#: The most rules that are listed.
MOST_ROWS = 300
#: The film's frames, its width in pixels, and the seconds after which filming stops in a short run.
FRAMES, FILM_WIDTH, FILM_SECONDS = 40, 400, 0.8


def report(
    policy: AdvisedPolicy, review: Review, outcome: Outcome, learner: str, threshold: float | None = None
) -> str:
    """The page. `learner` names the algorithm, and `threshold` is the return that solves the task."""
    history, refinement = policy.history, review.refinement
    pages = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    pages.filters.update(figure=wording.figure, share=wording.share, strength=wording.strength)
    pages.filters.update(change=wording.change, tally=wording.tally, words=listing.words)
    pages.filters.update(remark=wording.remark, caveats=wording.caveats)
    files = resources.files(__package__)
    drawn, few = _worth_drawing(review), len(review.given.rules) <= MOST_ROWS
    text = refinement.text if refinement.changed and refinement.advice.sources else ""
    pairs = listing.side_by_side(refinement.original_text, text)
    return pages.from_string((files / "report.html.jinja").read_text("utf-8")).render(
        style=Markup((files / "report.css").read_text("utf-8")),
        environment=policy.environment,
        learner=learner,
        outcome=outcome,
        review=review,
        refinement=refinement,
        frame=curve,
        threshold=threshold,
        curve=curve.curve(history.curve, history.arrivals, threshold) if history.evaluations else None,
        listed=[review.verdicts[at] for at in wording.most_urgent(review.verdicts, MOST_ROWS)],
        pairs=list(islice(pairs, MOST_ROWS)) if text else [],
        program=text if few else "",
        drawn=len(drawn),
        pictures=[_picture(delta, drawn) for delta in (review.given, review.trained) if drawn],
        film=None if outcome.reason == "stopped" else _film(policy, _episode_length(policy, outcome)),
    )


def _worth_drawing(review: Review) -> list[int]:
    """The positions of some rules. The first that a FOREACH made stands for the others."""
    sizes = dict.fromkeys((rule.id for rule in review.given.rules), 0)
    for link in review.given.links:
        for rule in link.rules:
            sizes[rule] += 1
    positions = {rule: at for at, rule in enumerate(sizes)}
    drawn: list[int] = []
    links = 0
    for verdict in (review.verdicts[at] for at in wording.most_urgent(review.verdicts, MOST_PICTURES)):
        links += sizes[verdict.rule]
        drawn += [positions[verdict.rule]] if links <= MOST_LINKS or not drawn else []
    return drawn


def _picture(delta: Delta, rules: list[int]) -> Markup:
    return Markup(draw(delta, "svg", rules=rules).decode())


def _episode_length(policy: AdvisedPolicy, outcome: Outcome) -> float:
    """The mean length of an episode in the last third or so of training, or else a guess."""
    rows = policy.history.evaluations
    since = rows[2 * (len(rows) - 1) // 3] if rows else None
    if since and outcome.episodes > since.episode:
        return (outcome.steps - since.step) / (outcome.episodes - since.episode)
    return min(policy.environment.episode_limit, 200) / 2


def _film(policy: AdvisedPolicy, length: float) -> str | None:
    """Knowing about how long the episode is, it draws no frame only to drop it."""
    from ratle.training.recording import film

    stride, seconds = max(1, round(length / FRAMES)), max(FILM_SECONDS, policy.history.train_seconds / 20)
    try:
        gif = film(
            policy.environment.task,
            lambda env, watch: policy.play(env, 0, watch=watch),
            most_frames=2 * FRAMES,
            widest=FILM_WIDTH,
            stride=stride,
            seconds=seconds,
        )
    except RatleError:  # The environment can't draw itself.
        return None
    return base64.b64encode(gif).decode()
