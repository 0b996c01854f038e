"""Reading and writing deltas."""

import json
import os
from pathlib import Path

import jsonschema
import pytest

from ratle_ir import DeltaError, dumps, load, loads
from ratle_ir.files import MAX_BYTES, schema, write_atomically
from tests.compiler.network import Network

FIXTURE = Path(__file__).with_name("fixtures") / "format1.json"
SCHEMA = Path(__file__).parents[2] / "ir_schemas" / "delta.schema.json"


def test_the_schema_file_is_current_and_admits_the_fixture():
    assert SCHEMA.read_text(encoding="utf-8") == schema(), "run `make schema`"
    data = json.loads(dumps(load(FIXTURE)))
    jsonschema.validate(data, json.loads(schema()))
    data["units"][0]["activation"] = "relu"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(data, json.loads(schema()))


def test_format_1_still_loads_and_means_the_same():
    delta = load(FIXTURE)
    assert loads(dumps(delta)) == delta
    inputs = {"Speed": -1, "AtGoal": 0, "Color": 0, "Grove1": 0, "Grove2": 15, "Cell": 14}
    network = Network(delta)
    first, second = network.step(inputs), network.step(inputs | {"Cell": 2, "Speed": 2}, "Right")
    assert (first.advised, first.forbidden) == ({"Right": 2, "Wait": -1}, {"Left"})
    assert (second.advised, second.forbidden) == ({"Left": 4, "Wait": -1}, set())


def test_empty_text_is_not_taken_for_a_default():
    delta = loads('{"ir_version": 1, "environment": "", "learner": ""}')
    assert loads(dumps(delta)) == delta


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_delta_saved_again_on_windows_loads(encoding, tmp_path):
    text = json.dumps(json.loads(FIXTURE.read_bytes()), indent="\t").replace("\n", "\r\n")
    (tmp_path / "delta.json").write_bytes(text.encode(encoding))
    assert load(tmp_path / "delta.json") == loads("\ufeff" + text) == load(FIXTURE)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (FIXTURE.read_bytes()[:2000], "cut short or damaged: line"),
        (b"", "cut short"),
        (b'{"ir_version": 3, "novelty": 1}', "ir_version 3, and this RATLE reads up to 2"),
        (b'{"ir_version": true}', "needs an `ir_version`"),
        (b"[1]", "not a delta"),
        ('{"ir_version": 1, "environment": "Größe"}'.encode("latin-1"), "not UTF-8"),
        (b"[" * 100_000, "nests too deeply"),
        (b'{"ir_version": ' + b"1" * 5000 + b"}", "too long"),
    ],
    ids=["truncated", "empty", "newer", "no version", "other json", "latin-1", "deep", "long number"],
)
def test_what_is_not_a_delta_is_refused(data, message, tmp_path):
    (tmp_path / "delta.json").write_bytes(data)
    with pytest.raises(DeltaError, match=rf"delta\.json: .*{message}"):
        load(tmp_path / "delta.json")


def test_a_missing_or_huge_file_is_refused(tmp_path):
    with pytest.raises(DeltaError, match="cannot read"):
        load(tmp_path / "delta.json")
    with (tmp_path / "delta.json").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(DeltaError, match="at most"):
        load(tmp_path / "delta.json")


def test_an_atomic_write_is_all_or_nothing(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), write_atomically(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"old", [path])
    with write_atomically(path) as file:
        file.write(b"new")
        assert path.read_bytes() == b"old"
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"new", [path])


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links and modes")
def test_an_atomic_write_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "file", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    with write_atomically(link) as file:
        file.write(b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777, link.is_symlink()) == (b"new", 0o600, True)
