"""The archives of files that commit 7deb4f4 wrote. Beside each is a record of it, `NAME.facts.json`."""

import tarfile
from pathlib import Path

DELTAS = Path(__file__).with_name("fixtures") / "format1.tar.xz"


def cases(archive):
    with tarfile.open(archive) as files:
        return [name.removesuffix(".facts.json") for name in files.getnames() if name.endswith(".facts.json")]


def unpacked(archive, folder):
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    return folder


def advice_facts(delta):
    """A delta's content, in the form in which it was recorded."""
    return {
        "inputs": [x.name for x in delta.inputs],
        "actions": [[x.name, x.point and list(x.point)] for x in delta.actions],
        "rules": [[x.id, x.text, x.strength] for x in delta.rules],
        "biases": {x.id: x.bias for x in delta.units},
        "links": [[x.source, x.target, x.weight] for x in delta.links],
    }
