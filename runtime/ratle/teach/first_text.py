"""What the editor holds when the page first opens, and which of the agent's rules it answers for."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import ratlec
from ratle.agent import Agent
from ratle.sources.scaffold import scaffold
from ratle.teach.editing import Applied, Source, digests
from ratle.teach.folder import APPLIED, TYPED, Record
from ratle.teach.texts import read_text, revision_of
from ratle_ir import RatleError

BLANK = """USE {vocabulary}

# Write your rules below, and press Apply. One looks like this:
#   RULE Name: IF condition THEN action ELSE action END

"""
WORDLESS = "# The agent's rules have no text as advice. They stay, and you can add others here.\n\n"


def for_new_agent(agent: Agent, source: Source, in_file: str | None, record: Record) -> tuple[Applied, str]:
    """Give the agent the text or, if that has errors, only a vocabulary. Returns that, and what to edit."""
    text = in_file if in_file and in_file.strip() else _blank(agent, source)
    record.base = revision_of(text if in_file is None else in_file)
    try:
        return _give(agent, source, text), text
    except ratlec.CompileError:
        if not agent.choices:  # The first advice fixes the points of a continuous space for good.
            raise
        return _give(agent, source, _blank(agent, source)), text


def for_saved_agent(
    agent: Agent, source: Source, home: Path, in_file: str | None, record: Record
) -> tuple[Applied, str]:
    """A text that says what the agent has been told, and what to edit: unsaved work comes first."""
    last, typed = read_text(home / APPLIED), read_text(home / TYPED)
    for candidate in _candidates(agent, source, last, in_file):
        delta = source.compile(candidate).delta
        if delta and delta.inputs and digests(delta) == digests(agent.advice):
            applied = Applied(candidate, delta) if delta.rules else _give(agent, source, candidate)
            break
    else:
        applied = Applied(WORDLESS, agent.advice.model_copy(update={"rules": ()}))
    if typed is not None and revision_of(typed) != record.base:
        return applied, typed
    text = in_file or typed or applied.text
    record.base = revision_of(text if in_file is None else in_file)
    return applied, text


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
