"""What the editor holds when the page first opens, and which of the agent's rules it answers for."""

from pathlib import Path

import ratlec
from ratle.agent import Agent
from ratle.sources.scaffold import scaffold
from ratle.teach.editing import Applied, Source, digests
from ratle.teach.folder import APPLIED, TYPED, Record
from ratle.teach.restating import Restatement, Restater
from ratle.teach.texts import read_text, revision_of

BLANK = """USE {vocabulary}

# Write your rules below, and press Apply. One looks like this:
#   RULE Name: IF condition THEN action ELSE action END

"""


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
    restated = _restated(agent, source, last, in_file)
    if typed is None or revision_of(typed) == record.base:
        typed = in_file or typed or restated.applied.text
        record.base = revision_of(typed if in_file is None else in_file)
    if typed == last and (restated.withdrawn or restated.added):
        return restated.applied, restated.applied.text
    return restated.applied, restated.update(typed) if last else typed


def _restated(agent: Agent, source: Source, last: str | None, in_file: str | None) -> Restatement:
    unadvised = not (last or agent.advice.rules or agent.advice.actions or agent.advice.controls)
    for text in filter(None, (last, in_file, _blank(agent, source) if unadvised else None)):
        delta = source.compile(text).delta
        if delta and delta.inputs and digests(delta) == digests(agent.advice):
            return Restatement(Applied(text, delta) if delta.rules else _give(agent, source, text))
    return Restater(agent, source, last or "", in_file is not None).restate()


def _blank(agent: Agent, source: Source) -> str:
    shipped = source.vocabulary and ratlec.vocabulary_for(agent.task.name)
    return BLANK.format(vocabulary=shipped) if shipped else scaffold(agent.task)


def _give(agent: Agent, source: Source, text: str) -> Applied:
    review = source.review(text, agent.advice, Applied(), agent.task)
    if review.change is None:
        raise ratlec.CompileError(review.diagnostics)
    agent.advise(review.change, name=source.name)
    return Applied(text, review.compilation.unwrap())
