from contextlib import ExitStack

import pytest

from ratle.commands.teaching import open_session
from ratle.teach.options import Options


@pytest.fixture
def begin(tmp_path, monkeypatch):
    """Opens a session in an empty folder, after closing the last one."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def begin(**options):
            stack.close()
            return open_session(Options(**options), stack)

        yield begin
