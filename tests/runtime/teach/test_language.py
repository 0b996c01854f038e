"""Arrays, numeric actions and NEVER on the teaching page."""

import json
from pathlib import Path

import ratlec
from ratle.teach import views

GRID = """
import gymnasium, numpy as np

class Grid(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 9, (4, 4, 2))
    action_space = gymnasium.spaces.MultiDiscrete([8, 8])
    seen = np.zeros((4, 4, 2), np.float32)
    seen[1, 2] = 1, 0.5

    def reset(self, seed=None, options=None):
        return self.seen, {}

    def step(self, action):
        return self.seen, 0.0, False, False, {}
"""
WORDS = """INPUT Cell[4, 4] FIELDS (Kind ONE_OF (Empty, Key), Light IN [0, 9])  PARAM Dark = 0.7
INPUT Keys INTEGER ::= COUNT(c.Kind IS Key AND c.Light < Dark FOR c IN Cell)
INPUT Lit ::= ARGMAX(Cell[0, y].Light FOR y IN 0..3 WHERE Cell[0, y].Light > Dark)
ACTION X INTEGER IN [0, 7], Y INTEGER IN [0, 7]
"""
TORQUE = "INPUT Up IN [-1, 1]  ACTION Torque IN [-2, 2]  IF TRUE THEN SET Torque = 0.25 END"
BRAKE = "USE mountain_car  RULE Safety: IF Position < {} THEN NEVER PushLeft END"


def frame(session):
    return json.loads(json.dumps(views.frame(session, 1, 0), allow_nan=False))


def test_a_scaffold_becomes_arrays_undefined_inputs_and_numeric_actions(begin):
    Path("grid.py").write_text(GRID)
    session = begin(env="grid.py:Grid")
    assert [x["name"] for x in frame(session)["inputs"]] == [f"Observation[1, 2].Field{x}" for x in (0, 1)]
    review = session.apply(WORDS + "IF Keys = 1 THEN SET X = 7 SET Y = 6 END")
    assert review.added and not review.diagnostics
    shown = frame(session)
    words = {x["name"]: x["word"] or x["value"] for x in shown["inputs"]}
    assert words == {"Keys": "1", "Lit": "undefined", "Cell[1, 2].Kind": "Key", "Cell[1, 2].Light": 0.5}
    assert shown["hidden_inputs"] == 30 and len(shown["actions"]) == 24
    assert [x["name"] for x in shown["actions"] if x["chosen"]] == ["X = 7, Y = 6"]
    assert "SET X = 7" in ratlec.decompile(session.agent.advice) and len(session.agent.advice.inputs) == 4
    offered = review.compilation.completions()
    assert {"SET", "ARGMAX", "FIELDS", "EXPECT"} <= set(offered["keyword"]) and offered["parameter"] == [
        "Dark"
    ]


def test_a_real_action_shows_its_value(begin):
    Path("swing.rtl").write_text(TORQUE)
    session = begin(advice=Path("swing.rtl"), env="Pendulum-v1", learner="advice-only")
    assert [(x["name"], x["chosen"]) for x in frame(session)["actions"]] == [("Torque = 0.25", True)]


def test_the_page_may_change_its_own_never_and_says_so_but_not_that_of_a_file(begin):
    session = begin(env="MountainCar-v0")
    session.apply(BRAKE.format(-1))
    assert not session.review(BRAKE.format(-1)).diagnostics
    for edge in (-0.9, -0.8):
        review = session.apply(BRAKE.format(edge))
        assert review.removed == ("Safety",) and "the NEVER of `Safety`" in review.diagnostics[0].message
    Path("other.rtl").write_text(BRAKE.format(0).replace("Safety", "Other"))
    session.agent.advise("other.rtl")
    review = session.apply(BRAKE.format(-1).replace("Safety", "Other"))
    assert review.change is None and "holds a NEVER" in review.diagnostics[0].message
