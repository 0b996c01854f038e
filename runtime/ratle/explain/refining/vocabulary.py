"""Names for the inputs and actions of an agent that was given none."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

import ratlec
from ratle.advice.fit import check_fit
from ratle.envs.controls import choices_for
from ratle.envs.task import Task
from ratle.explain.policy import Environment
from ratle.explain.refining.program import Program
from ratle.sources.scaffold import scaffold
from ratle_ir import RatleError


def vocabulary_for(environment: Environment) -> Program | None:
    """The shipped one, or else a scaffold. Its actions must be just those that the policy chooses among."""
    task = environment.task
    with suppress(RatleError):
        for program in filter(None, map(Program.compile, _texts(task))):
            with suppress(RatleError):
                check_fit(program.delta, task)
                if np.array_equal(choices_for(task.action_space, program.delta), environment.actions):
                    return program
    return None


def _texts(task: Task) -> Iterator[str]:
    """Arguments, such as a larger map, may change what a shipped vocabulary's names should mean."""
    if not task.arguments and (shipped := ratlec.vocabulary_for(task.name)):
        yield f"USE {shipped}\n"
    yield scaffold(task)
