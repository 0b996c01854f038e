"""What the tests of agents, checkpoints and runs share."""

import json
from pathlib import Path

import numpy as np
from click.testing import CliRunner

import ratlec
from ratle import Agent
from ratle.commands.run import main
from ratle.learners.replay.selection import GREEDY

EXAMPLES = Path(__file__).parents[2] / "examples"
OWN = Path(__file__).with_name("own_environments.py")

#: A plan, a memory and a NEVER, so that the state matters at most steps.
STATEFUL = """
USE mountain_car
RULE Rock: IF Velocity > 0 THEN MULTIACTION PushRight PushRight Coast END ELSE PushLeft END
RULE Been: IF Position < -0.7 OR WasLeft THEN REMEMBER WasLeft END
RULE Home: IF WasLeft AND Velocity > 0 THEN PushRight END
RULE Brake: IF Position < -0.8 THEN NEVER PushLeft END
"""


def advised(env, text, **keywords):
    agent = Agent(env, **keywords)
    agent.advise(ratlec.compile_text(text))
    return agent


def by_weights(agent):
    """Make a `replay` agent act on its Q values, as it does once a candidate has won."""
    agent.learner.selector.status["policy_choice"] = GREEDY
    return agent


def differences(one, other):
    """The names of the arrays in which two agents differ."""
    first, second = one.snapshot().arrays, other.snapshot().arrays
    assert first.keys() == second.keys()
    return [name for name in first if not np.array_equal(first[name], second[name])]


def curve(agent):
    return [(row.step, row.episode, row.mean_return) for row in agent.history.evaluations]


def invoke(*arguments, status=0):
    """Run ratle-run in this process. No exception may escape it."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_json(*arguments):
    return json.loads(invoke(*arguments, "--eval-episodes", 2, "--json").stdout)
