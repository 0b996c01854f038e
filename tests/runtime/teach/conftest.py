from contextlib import ExitStack

import pytest

from ratle.commands.teaching import open_session
from ratle.teach.options import Options

PLAIN = """
import gymnasium, numpy as np

class Plain(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-1, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2, start=5)

    def reset(self, seed=None, options=None):
        return np.ones(1, np.float32), {}

    def step(self, action):
        return np.ones(1, np.float32), float(action), True, False, {}
"""


@pytest.fixture
def plain(tmp_path):
    """An environment in a file of the user's own."""
    (tmp_path / "plain.py").write_text(PLAIN)
    return "plain.py:Plain"


@pytest.fixture
def begin(tmp_path, monkeypatch):
    """Opens a session in an empty folder, after closing the last one."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def begin(**options):
            stack.close()
            return open_session(Options(**options), stack)

        yield begin
