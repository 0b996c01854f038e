"""The script behind `make test-browser`, with stand-ins for the programs that it calls."""

import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "tools" / "install-chromium"
DEBIAN = {"id": "echo 0", "apt-get": "", "apt-cache": "echo Version: 1", "playwright": "exit 1"}


@pytest.mark.parametrize(
    ("changes", "installers", "status"),
    [
        ({"chromium": ""}, [], 0),
        ({}, ["apt-get"], 0),
        ({"apt-cache": "exit 100", "playwright": ""}, ["playwright"], 0),
        ({"id": "echo 1000"}, ["playwright"], 1),
    ],
)
def test_a_missing_browser_is_installed(tmp_path, changes, installers, status):
    log = tmp_path / "log"
    log.touch()
    (tmp_path / "grep").symlink_to(shutil.which("grep"))
    for name, body in (DEBIAN | changes).items():
        (tmp_path / name).write_text(
            f'#!/bin/sh\n[ "$1" = install ] && echo {name} >> "{log}"\n{body or ":"}\n'
        )
        (tmp_path / name).chmod(0o755)
    result = subprocess.run(
        [SCRIPT, "playwright"], env={"PATH": str(tmp_path)}, capture_output=True, text=True
    )
    assert (log.read_text().split(), result.returncode) == (installers, status)
    assert ("apt-get install chromium" in result.stderr) == bool(status)
