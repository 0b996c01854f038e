"""Run the chapter's studies afresh, and time each: `python -m benchmarks.thesis.run [STUDY...]`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import click

ROOT = Path(__file__).parents[2]
OUT = ROOT / "runs" / "thesis"
CHAPTER = ("table24", "figure41", "table26", "table27", "figure42", "table28", "extra_units", "soccer")
STUDIES = (*CHAPTER, "colder")


def study_file(name: str) -> Path:
    return ROOT / "examples" / "thesis" / f"{name}.toml"


def run(name: str) -> None:
    shutil.rmtree(OUT / name, ignore_errors=True)
    command = Path(sys.executable).with_name("ratle-study")
    before = os.times()
    subprocess.run([command, study_file(name), "--out", OUT / name], check=True)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    (OUT / name / "seconds.json").write_text(json.dumps({"wall": after.elapsed - before.elapsed, "cpu": cpu}))


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(STUDIES))
def main(names: tuple[str, ...]) -> None:
    for name in names or STUDIES:
        run(name)


if __name__ == "__main__":
    main()
