"""What the editor holds when the page first opens, and which of the agent's rules it answers for."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import ratlec
from ratle.agent import Agent
from ratle.sources.scaffold import scaffold
from ratle.teach.editing import Applied, Source
from ratle.teach.notebook import APPLIED, TYPED, read_text
from ratle_ir import Delta, RatleError, fold

BLANK = """USE {vocabulary}

# Write your rules below, and press Apply. One looks like this:
#   RULE Name: IF condition THEN action ELSE action END

"""
WORDLESS = "# The agent's rules have no text as advice. They stay, and you can add others here.\n\n"


def for_new_agent(agent: Agent, source: Source, text: str | None) -> tuple[Applied, str]:
    """Give the agent the text or, if that has errors, only a vocabulary. Returns that, and what to edit."""
    if not text or not text.strip():
        text = _blank(agent, source)
    try:
        return _give(agent, source, text), text
    except ratlec.CompileError:
        if not agent.choices:  # The first advice fixes the points of a continuous space for good.
            raise
        return _give(agent, source, _blank(agent, source)), text


def for_saved_agent(agent: Agent, source: Source, home: Path, text: str | None) -> tuple[Applied, str]:
    """A text that says just what the agent has been told, and what to edit: unapplied work comes first."""
    last, typed = read_text(home / APPLIED), read_text(home / TYPED)
    for candidate in _candidates(agent, source, last, text):
        delta = source.compile(candidate).delta
        if delta and delta.inputs and _digests(delta) == _digests(agent.advice):
            applied = Applied(candidate, delta) if delta.rules else _give(agent, source, candidate)
            break
    else:
        applied = Applied(WORDLESS, agent.advice.model_copy(update={"rules": ()}))
    return applied, (typed if typed != last else None) or text or applied.text


def _blank(agent: Agent, source: Source) -> str:
    shipped = source.vocabulary and ratlec.vocabulary_for(agent.task.name)
    return BLANK.format(vocabulary=shipped) if shipped else scaffold(agent.task)


def _give(agent: Agent, source: Source, text: str) -> Applied:
    review = source.review(text, agent.advice, Applied(), agent.task)
    if review.change is None:
        raise ratlec.CompileError(review.diagnostics)
    agent.advise(review.change, name=source.name)
    return Applied(text, review.compilation.unwrap())


def _candidates(agent: Agent, source: Source, *texts: str | None) -> Iterator[str]:
    yield from filter(None, texts)
    if not agent.advice.rules and not agent.advice.actions:
        yield _blank(agent, source)
    with suppress(RatleError):
        yield ratlec.decompile(agent.advice.model_copy(update={"forgets": ()}))


def _digests(delta: Delta) -> dict[str, str]:
    return {fold(rule.id): rule.digest for rule in delta.rules}
