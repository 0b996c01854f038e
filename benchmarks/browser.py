"""A real `ratle-teach` process and a real Chromium, for the page's benchmark and its browser tests."""

import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright


@contextmanager
def chromium() -> Iterator[Browser]:
    """The Chromium on the PATH, or else Playwright's own."""
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("chromium-browser")
        with playwright.chromium.launch(executable_path=path, args=["--disable-gpu"]) as browser:
            yield browser


@contextmanager
def teaching(folder: Path, *arguments: str) -> Iterator[tuple[str, subprocess.Popen[str]]]:
    """Run the command in a folder until the block ends. Gives the page's address, and the process."""
    command = [sys.executable, "-c", "from ratle.commands.teach import main; main()", "--no-browser"]
    with subprocess.Popen([*command, *arguments], cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            address = re.search(r"http://\S+", process.stdout.readline())
            assert address, "ratle-teach didn't start"
            yield address[0], process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(30)
            finally:
                process.kill()
