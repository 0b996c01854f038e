"""Fits to functions whose best advice is known, with no training."""

from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium import spaces

from ratle.envs.controls import choices_for
from ratle.envs.spaces import Slots
from ratle.explain.experience import Experience
from ratle.explain.network_policy import advice_only
from ratle.explain.refining.fitting import Edits, fit, without_silenced
from ratle.explain.refining.objective import Effort, Objective
from ratle.explain.refining.program import Program
from ratle.explain.refining.regret import Regret

ROWS = 600
INPUTS = "INPUT Q[3] INTEGER IN [0, 9]\nINPUT Kind ONE_OF (Red, Green, Blue)\nINPUT X IN [0, 1]\n"
NAMED = "ACTION Send[3]\n", spaces.Discrete(3)
WHOLE = "ACTION Order INTEGER IN [0, 14]\n", spaces.Discrete(15)
REAL = "ACTION Push IN [-5, 5]\n", spaces.Box(-5, 5, (1,))


def regret_against(best, actions):
    """Of advice against the advice `best`, in random states."""
    delta, random = Program.compile(INPUTS + actions[0] + best).delta, np.random.default_rng(0)
    slots = np.hstack([random.integers([10, 10, 10, 3], size=(ROWS, 4)), random.random((ROWS, 1))])
    task = SimpleNamespace(slots=Slots(spaces.Box(0, 9, (5,), np.float64)))
    environment = SimpleNamespace(task=task, actions=choices_for(actions[1], delta))
    allowed, rows = np.ones((ROWS, len(environment.actions)), bool), np.arange(ROWS)
    states = Experience(slots, allowed, 0 * rows, rows >= 0, rows)
    return Regret.against(advice_only(environment, delta), delta, states, 0.9)


def fitted(given, best, actions=NAMED):
    regret, words = regret_against(best, actions), INPUTS + actions[0]
    objective = Objective(regret, 0.01 * regret.total, Effort(3_000))
    return fit(regret.of(Program.compile(words + given)), objective, Edits.ALL).program.text.removeprefix(
        words
    )


@pytest.mark.parametrize(
    ("template", "given", "best"),
    [
        ("IF Q[0] <= Q[1]{} THEN Send[0] ELSE Send[1] END", "", " AND Kind IS NOT Red"),
        ("IF Q[0] <= Q[1]{} THEN Send[0] ELSE Send[1] END", "", " + 3"),
        ("IF Q[0] + {}Q[1] < 9 THEN Send[0] ELSE Send[1] END", "Q[2] + ", ""),
        ("FOREACH i IN 0..1 IF Q[?(i)] > {} THEN DO_NOT Send[?(i)] END END", "7", "4"),
        ("IF COUNT(q > {} FOR q IN Q) >= 2 THEN Send[0] ELSE Send[1] END", "6", "3"),
        ("PARAM P = {} INPUT G ::= Q[0] - P IF G > Q[1] THEN Send[0] ELSE Send[1] END", "5", "2"),
        ("IF X > 0.5 THEN {} ELSE Send[1] END", "Send[0]", "Send[ARGMAX(Q)]"),
        ("IF X > 0.5 THEN Send[0] {}END", "", "ELSE Send[2] "),
        ("WHILE Q[0] > {} DO Send[0] END WHEN X > 0.5 REPEAT DO_NOT Send[1] UNTIL Q[1] > 4 END", "7", "2"),
    ],
)
def test_the_one_edit_that_is_needed_is_made(template, given, best):
    assert fitted(template.format(given), template.format(best)) == template.format(best)


@pytest.mark.parametrize(
    ("conclusion", "actions"),
    [("Send[ARGMIN(Q)]", NAMED), ("SET Order = 19 - SUM(Q)", WHOLE), ("SET Push = 1 - 3 * X", REAL)],
)
def test_a_rule_is_found_from_none(conclusion, actions):
    rule = f"IF TRUE THEN {conclusion} END"
    assert fitted("", rule, actions) == f"\nRULE Learned1: {rule}\n"


def test_a_set_gains_the_term_that_it_lacks():
    template = "IF TRUE THEN SET Order = {} END"
    best = template.format("16 - Q[0] - Q[2]")
    assert fitted(template.format("12 - Q[0]"), best, WHOLE) == best


def test_a_rule_that_is_outvoted_everywhere_is_removed():
    kept = "RULE Strong STRENGTH 3: IF X > 0.5 THEN Send[0] ELSE Send[1] END\n"
    assert fitted(f"{kept}RULE Wrong: IF X > 0.7 THEN Send[2] END\n", kept) == kept


def test_a_rule_that_an_edit_has_silenced_is_removed_but_not_one_that_was_given_so():
    program = Program.compile(INPUTS + NAMED[0] + "IF X > 2 THEN Send[0] END\nIF X > 0.5 THEN Send[1] END\n")
    at = program.text.index("0.5")
    silenced = program.edited([(at, at + 3, "1")])
    assert without_silenced(silenced, regret_against("", NAMED)).text.endswith(
        "]\nIF X > 2 THEN Send[0] END\n"
    )
