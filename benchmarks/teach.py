"""What the teaching page costs, in real Chromium: `python -m benchmarks.teach`.

*Speed* is training's steps a second with the page open and playing, over those of a bare `Agent.learn`
with the same advice and seed across the same steps. `clock` divides by wall time, and needs an idle
machine. `cpu` divides by the CPU time of the whole process, server included, and doesn't.

*Apply* is the time from the click until the page has the first frame chosen under the new advice.
"""

import statistics
import tempfile
import time
from pathlib import Path

import click
import psutil
from playwright.sync_api import Browser, Page

import ratlec
from benchmarks.browser import chromium, teaching
from ratle import Agent

EXAMPLES = Path(__file__).parents[1] / "examples"
FILES = ("mountain_car.rtl", "lunar_lander.rtl", "taxi.rtl", "pengo/simple_moves.rtl")

STEPS = "async () => (await (await fetch('api/status', {method: 'POST', body: '{}'})).json()).steps"
APPLY = """() => new Promise(done => {
  const before = document.body.dataset.version, start = performance.now();
  new MutationObserver(() => document.body.dataset.version !== before && done(performance.now() - start))
    .observe(document.body, {attributes: true});
  document.getElementById("apply").click();
})"""


def watched(page: Page, process: psutil.Process, seconds: float) -> tuple[int, int, float, float]:
    """The first and last step of a spell of training, and the wall and CPU seconds that it took."""

    def mark() -> tuple[int, float, float]:
        return page.evaluate(STEPS), time.perf_counter(), sum(process.cpu_times()[:2])

    first, wall, cpu = mark()
    page.wait_for_timeout(1000 * seconds)
    last, wall_after, cpu_after = mark()
    return first, last, wall_after - wall, cpu_after - cpu


def unwatched(file: Path, first: int, last: int) -> tuple[float, float]:
    delta = ratlec.compile_file(file)
    agent = Agent(delta.environment or "")
    agent.advise(delta)
    agent.learn(max(first, 1))
    wall, cpu = time.perf_counter(), time.process_time()
    agent.learn(last - first)
    return time.perf_counter() - wall, time.process_time() - cpu


def latencies(page: Page, text: str, repeats: int) -> list[float]:
    """Milliseconds to apply all the advice, after it has all been forgotten."""
    editor, times = page.get_by_role("textbox", name="Advice"), []
    for _ in range(repeats):
        for new in ("# nothing", text):
            editor.press("Control+a")
            page.keyboard.insert_text(new)
            page.locator("#pending").filter(has_text="to add" if new == text else "to forget").wait_for()
            milliseconds = page.evaluate(APPLY)
            page.wait_for_timeout(700)
        times.append(milliseconds)
    return times


def measure(browser: Browser, file: Path, seconds: float, repeats: int) -> str:
    with (
        tempfile.TemporaryDirectory() as folder,
        teaching(Path(folder), str(file)) as (address, process),
        browser.new_context(viewport={"width": 1440, "height": 810}) as context,
    ):
        page = context.new_page()
        page.set_default_timeout(180_000)
        page.goto(address)
        for ready in ("#verdicts tr", "#picture svg", "#return:not(:empty)"):
            page.locator(ready).first.wait_for()
        page.wait_for_function("() => document.getElementById('steps').textContent !== '0'")
        first, last, wall, cpu = watched(page, psutil.Process(process.pid), seconds)
        times = latencies(page, file.read_text(), repeats)
    bare_wall, bare_cpu = unwatched(file, first, last)
    return (
        f"{file.name:20} {(last - first) / wall:7,.0f} steps/s   speed: clock {bare_wall / wall:4.0%}, "
        f"cpu {bare_cpu / cpu:4.0%}   "
        f"Apply: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms"
    )


@click.command(help=__doc__)
@click.argument("files", nargs=-1, type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--seconds", default=10.0, help="How long to watch each train.")
@click.option("--repeats", default=5, help="How many times to apply each.")
def main(files: tuple[Path, ...], seconds: float, repeats: int) -> None:
    with chromium() as browser:
        for file in files or [EXAMPLES / name for name in FILES]:
            click.echo(measure(browser, file, seconds, repeats))


if __name__ == "__main__":
    main()
