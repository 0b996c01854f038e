import os
import subprocess
import sys

import gymnasium
import pytest

import ratlec
from ratle import Agent
from ratle.training.drivers import CompiledDriver
from tests.runtime.support import EXAMPLES, STATEFUL, advised, differences


@pytest.mark.parametrize(
    ("env", "advice", "learner"),
    [
        ("ratle/Pengo-v0", "pengo/surrounded.rtl", "thesis"),
        ("ratle/Soccer-v0", "soccer/basics.rtl", "replay"),
    ],
)
def test_both_drivers_follow_the_same_trajectory(env, advice, learner):
    compiled = Agent(env, learner=learner)
    interpreted = Agent(lambda: gymnasium.Wrapper(gymnasium.make(env)), learner=learner)
    for agent in (compiled, interpreted):
        agent.advise(ratlec.compile_file(EXAMPLES / advice))
        agent.learn(700)
    assert [type(agent.driver) is CompiledDriver for agent in (compiled, interpreted)] == [True, False]
    assert compiled.episodes > 1
    assert differences(compiled, interpreted) == ["env/checksums"]  # Compiled code keeps none.


def test_the_same_code_runs_uncompiled():
    script = f"""
from tests.runtime.support import advised
agent = advised("MountainCar-v0", {STATEFUL!r}, hidden=16, batch=16).learn(70)
print(*agent.network.net.links[1])
"""
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONWARNINGS": "error::RuntimeWarning"}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, cwd=EXAMPLES.parent, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    links = advised("MountainCar-v0", STATEFUL, hidden=16, batch=16).learn(70).network.net.links
    assert (links[1] != links[0]).any()
    assert list(map(float, done.stdout.split())) == pytest.approx(links[1], abs=1e-2)
