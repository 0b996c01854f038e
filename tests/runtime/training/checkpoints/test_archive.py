"""A checkpoint that is cut short, edited or newer is refused, and a failed save loses nothing."""

import io
import json
import os
import random
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from ratle import Agent, CheckpointError, RunError
from ratle.training import RunFolder
from ratle.training.checkpoints import archive
from tests.runtime.support import EXAMPLES, STATEFUL, advised, differences


@pytest.fixture(scope="module")
def agent():
    return advised("MountainCar-v0", STATEFUL, hidden=16).learn(100)


@pytest.fixture
def file(agent, tmp_path):
    agent.save(tmp_path)
    return tmp_path / "checkpoint.npz"


def edit(file, name, change):
    with zipfile.ZipFile(file) as old:
        members = {member: old.read(member) for member in old.namelist()}
    assert change(members[name]) != members[name]
    with zipfile.ZipFile(file, "w") as new:
        for member, content in members.items():
            new.writestr(member, change(content) if member == name else content)


def test_numpy_reads_it_without_pickle(file, agent):
    with np.load(file, allow_pickle=False) as saved:
        assert all(saved[name] is not None for name in saved)
        assert np.array_equal(saved["network/links"], agent.network.net.links)


def test_damage_anywhere_is_refused_or_harmless(file, agent):
    whole, chance, refused = file.read_bytes(), random.Random(0), 0
    places = [chance.randrange(len(whole)) for _ in range(20)] + [
        len(whole) - chance.randrange(1, 3000) for _ in range(60)
    ]
    for at in places:
        file.write_bytes(whole[:at])
        with pytest.raises(CheckpointError, match=r"checkpoint\.npz`: it is cut short"):
            Agent.load(file)
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            assert differences(Agent.load(file), agent) == []  # Such as a date in the zip's directory.
        except CheckpointError:
            refused += 1
    assert refused > 20


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("agent.json", b'"seed":0', b'"seed":1', "has been edited"),
        ("advice.json", b'"index": 1', b'"index": 9', "has been edited"),
        ("rollout/actions.npy", b"<i8", b"<u8", "has been edited"),
        ("agent.json", b'"format":2', b'"format":7', "format 7, and this ratle reads 1 to 2"),
    ],
)
def test_an_edited_or_newer_checkpoint_is_refused(file, name, old, new, message):
    edit(file, name, lambda content: content.replace(old, new))
    with pytest.raises(CheckpointError, match=message):
        Agent.load(file.parent)


def test_a_sealed_pickle_is_not_loaded(file, agent, monkeypatch):
    np.save(pickled := io.BytesIO(), np.array([{}]), allow_pickle=True)
    members = dict(archive._members(agent.snapshot())) | {"rollout/actions.npy": [pickled.getvalue()]}
    monkeypatch.setattr(archive, "_members", lambda _: members.items())
    agent.save(file.parent)
    monkeypatch.setattr("pickle.load", lambda *_, **__: pytest.fail("unpickled"))
    with pytest.raises(CheckpointError, match="damaged"):
        Agent.load(file)


@pytest.mark.parametrize("name", ["network/links", "learner/slots", "learner/facts.action", "rollout/state"])
def test_a_sealed_array_of_the_wrong_shape_is_refused(file, agent, name):
    snapshot = agent.snapshot()
    snapshot.arrays[name] = snapshot.arrays[name][:-1]
    archive.write(snapshot, file)
    with pytest.raises(CheckpointError, match=f"`{name}` doesn't fit"):
        Agent.load(file)


@pytest.mark.parametrize("name", ["learner/fitted.rewards", "learner/fitted.owed"])
def test_a_count_that_would_make_a_step_endless_is_refused(file, agent, name):
    snapshot = agent.snapshot()
    snapshot.arrays[name][0] = 2**63 - 1
    archive.write(snapshot, file)
    with pytest.raises(CheckpointError, match=f"`{name}` holds a number outside"):
        Agent.load(file)


def reseal(file, change):
    """Change the header, as another release might have written it."""
    with zipfile.ZipFile(file) as saved:
        change(header := json.loads(saved.read("agent.json")))
    edit(file, "agent.json", lambda _: json.dumps(header).encode())
    with zipfile.ZipFile(file) as changed:
        seal = archive._seal(changed)
    edit(file, "sha256", lambda _: seal)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x["defaults"].pop("rate"), "lacks the setting `rate`"),
        (lambda x: x["defaults"].update(zest=1), "has the setting `zest`"),
        (lambda x: x.pop("seed"), "`seed` in agent.json: Field required"),
        (lambda x: x["history"].pop("arrivals"), "lacks the field `history.arrivals`"),
        (lambda x: x["history"].update(plan={}), "lacks the field `history.plan.steps`"),
        (lambda x: x["history"]["arrivals"][0].update(mood=1), "has the field `history.arrivals.mood`"),
    ],
)
def test_nothing_in_the_header_is_filled_in_or_dropped(file, change, message):
    reseal(file, change)
    with pytest.raises(CheckpointError, match=message):
        Agent.load(file)


def test_no_array_is_filled_in_or_dropped(file, agent):
    snapshot = agent.snapshot()
    snapshot.arrays["learner/spare"] = np.zeros(1)
    archive.write(snapshot, file)
    with pytest.raises(CheckpointError, match="has the array `learner/spare`"):
        Agent.load(file)
    del snapshot.arrays["learner/facts.reward"]
    archive.write(snapshot, file)
    with pytest.raises(CheckpointError, match=r"lacks the array `learner/facts\.reward`"):
        Agent.load(file)


def test_no_saved_number_can_send_a_kernel_out_of_bounds():
    """Uncompiled, kernels raise IndexError where machine code would write to memory that isn't ours."""
    command = [sys.executable, "-m", "tests.runtime.training.checkpoints.tamper"]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(
        command, env=environment, cwd=EXAMPLES.parent, capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
    assert "refused learner/facts.action" in done.stdout


def test_a_diverged_agent_never_replaces_a_good_checkpoint(file, agent):
    broken, good = agent.copy(), file.read_bytes()
    broken.network.net.dense[1, 0, 0] = np.nan
    with pytest.raises(RunError, match="at step 100, the network's weights are no longer finite"):
        broken.save(file.parent)
    assert file.read_bytes() == good


def test_paths_that_hold_no_checkpoint(tmp_path, agent):
    with pytest.raises(CheckpointError, match="there is no checkpoint in"):
        Agent.load(tmp_path)
    (notes := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(CheckpointError, match="is a file, and a folder is needed"):
        agent.save(notes)
    with pytest.raises(CheckpointError, match="not a checkpoint"):
        Agent.load(notes)
    assert notes.read_text() == "mine"


def test_a_folder_has_one_writer_and_one_run(file, agent):
    (draft := file.with_name(".checkpoint.npz.0a1b.tmp")).touch()
    with RunFolder(file.parent), pytest.raises(CheckpointError, match="another run is using"):
        agent.save(file.parent)
    assert not draft.exists()
    with pytest.raises(CheckpointError, match="already holds a run"):
        RunFolder.create(file.parent)
    names = [RunFolder.fresh(name, file.parent).path.name for name in ("a/B-v0", "B-v0", "../my env.py:make")]
    assert names == ["B-v0-1", "B-v0-2", "my-env-1"]
