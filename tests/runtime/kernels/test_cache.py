"""Machine code is kept between runs, and no state of the cache stops one."""

import errno
import importlib.util
import logging
import sys
from pathlib import Path

import pytest

from ratle.kernels import cache, jit

SOURCE = """
from typing import NamedTuple
from ratle.kernels.jit import kernel

class Pair(NamedTuple):
    first: float
    second: float

@kernel
def difference(pair):
    return pair.first - pair.second
"""


@pytest.fixture
def run(tmp_path, monkeypatch, caplog):
    """Binds and calls a kernel as a new process would. Returns its answer, and whether it was compiled."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(logging.getLogger("ratle"), "propagate", True)
    caplog.set_level(logging.INFO, "ratle")
    cache._warn.cache_clear()

    def run(source=SOURCE):
        (tmp_path / "pairs.py").write_text(source)
        spec = importlib.util.spec_from_file_location("pairs", tmp_path / "pairs.py")
        monkeypatch.setitem(sys.modules, "pairs", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        caplog.clear()
        pair = module.Pair(first=5.0, second=2.0)
        return jit.bind(module.difference, pair)(pair), "Compiling" in caplog.text

    return run


def test_code_is_kept_until_its_source_changes(run):
    assert [run(), run()] == [(3, True), (3, False)]
    assert run(SOURCE.replace("first: float\n    second: float", "second: float\n    first: float")) == (
        3,
        True,
    )
    assert run(SOURCE.replace(" - ", " + ")) == (7, True)


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda x: x[: len(x) // 2], lambda x: x[:500] + bytes(500) + x[1000:]],
    ids=["empty", "truncated", "zeroed"],
)
def test_a_damaged_file_is_replaced(run, tmp_path, damage):
    run()
    (file,) = (tmp_path / "cache/ratle").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [run(), run()] == [(3, True), (3, False)]


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize(
    ("target", "error", "cause"),
    [
        ("pathlib.Path.mkdir", OSError(errno.EROFS, "Read-only file system"), "Read-only file system"),
        ("os.fsync", OSError(errno.ENOSPC, "No space left on device"), "No space left"),
        ("pathlib.Path.home", RuntimeError("Could not determine home directory."), "no home folder"),
    ],
    ids=["read-only", "full", "no home"],
)
def test_where_nothing_can_be_kept_it_says_so_once(run, tmp_path, monkeypatch, caplog, target, error, cause):
    monkeypatch.delenv("NUMBA_CACHE_DIR")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setattr(target, failing(error))
    assert run() == (3, True) and cause in caplog.text and "Set NUMBA_CACHE_DIR" in caplog.text
    assert run() == (3, True) and cause not in caplog.text
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["pairs.py"]


def test_a_file_in_the_folders_place_is_left_alone(run, tmp_path):
    (tmp_path / "cache").write_text("mine")
    assert (run(), (tmp_path / "cache").read_text()) == ((3, True), "mine")


def test_a_cache_that_has_become_read_only_is_still_read(run, monkeypatch):
    run()
    monkeypatch.setattr(Path, "mkdir", failing(PermissionError(errno.EACCES, "Permission denied")))
    assert run() == (3, False)
