"""The teaching page, in real Chromium, against a real `ratle-teach`. Run with `make test-browser`."""

import re
import signal

from playwright.sync_api import expect

import ratlec
from benchmarks.browser import teaching
from ratle import Agent

MARKUP = "<img src=x onerror=alert(1)><b>"


def number(locator):
    return float(locator.inner_text().replace("\u2212", "-").replace(",", ""))


def test_a_lesson_from_typo_to_undo(page, tmp_path):
    with teaching(tmp_path, "--env", "MountainCar-v0", "--out", "run") as (address, process):
        page.goto(address)
        score, editor = page.locator("#return"), page.get_by_role("textbox", name="Advice")
        expect(score).to_have_text("\u2212200.0")
        expect(page.locator("#inputs .name")).to_have_text(["Position", "Velocity"])
        expect(page.locator("#image")).to_have_js_property("naturalWidth", 600)
        expect(page.locator("#steps")).not_to_have_text("0")
        page.get_by_role("button", name="Paused").click()

        editor.press("Control+End")
        page.keyboard.type("RULE Swing: IF Velocty > 0 THEN PushRight ELSE PushL")
        page.get_by_role("option", name="PushLeft").click()
        page.keyboard.type(" END")
        problem = page.locator("#problems button")
        expect(problem).to_have_text([re.compile("called Velocty.*did you mean Velocity")])
        expect(page.locator(".cm-lintRange-error")).to_have_text(["Velocty"])
        expect(page.locator("#apply")).to_be_disabled()

        problem.click()
        page.keyboard.type("Velocity")
        expect(page.locator("#pending")).to_have_text("1 rule to add")
        expect(page.locator(".tok-variableName")).to_have_text(["Velocity"])
        page.locator("#apply").click()
        expect(score).not_to_have_text("\u2212200.0")
        assert number(score) > -150
        expect(page.locator("#editor .firing")).to_contain_text("RULE Swing")
        expect(page.locator("#picture .firing").first).to_be_visible()
        expect(page.locator("#verdicts tr")).to_contain_text(["Swing"])

        with page.expect_download(timeout=60_000) as download:
            page.locator("#refined").click()
        assert ratlec.compile_file(download.value.path()).rules

        page.locator("#undo").click()
        expect(score).to_have_text("\u2212200.0")
        expect(page.locator("#verdicts tr")).to_have_count(0)
        expect(page.locator("#editor .unapplied")).to_contain_text("RULE Swing")

        editor.press("Control+End")
        page.keyboard.type(" # half a thou")
        page.reload()
        expect(editor).to_contain_text("PushLeft END # half a thou")
        expect(page.locator("#pending")).to_have_text("1 rule to add")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#pending")).to_have_text("The agent has this advice")
        steps = number(page.locator("#steps"))

        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
        expect(page.locator("#fault")).to_contain_text("ratle-teach has stopped")
    saved = Agent.load(tmp_path / "run")
    assert (saved.steps, [rule.id for rule in saved.advice.rules]) == (steps, ["Swing"])
    assert (tmp_path / "run/typed.rtl").read_text().endswith("# half a thou")


def test_playing_and_markup(page, tmp_path):
    file = tmp_path / f"{MARKUP}.rtl"
    file.write_text(f"USE mountain_car\nIF Velocity > 0 # {MARKUP} </script>\nTHEN PushRight END\n")
    with teaching(tmp_path, file.name, "--pace", "paused") as (address, _):
        page.goto(address)
        expect(page.locator("#file")).to_have_text(file.name)
        expect(page.locator(".tok-comment")).to_have_text(f"# {MARKUP} </script>")
        expect(page.locator("#picture svg")).to_be_visible()
        expect(page.locator("#verdicts tr")).to_contain_text(["line 2"])

        page.get_by_role("button", name="Pause", exact=True).click()
        page.wait_for_timeout(1000)
        step = int(page.locator("#episode").inner_text().split()[-1])
        page.get_by_role("button", name="Step").click()
        expect(page.locator("#episode")).to_have_text(re.compile(f"step ({step + 1}|0)$"))
        page.get_by_label("Playing speed").select_option("16")
        page.get_by_role("button", name="Play").click()
        expect(page.locator("#score")).to_contain_text("last")

        page.get_by_role("textbox", name="Advice").press("Control+End")
        page.keyboard.insert_text(f'USE "\U0001f697{MARKUP}" USE "../outside.rtl"')
        expect(page.locator("#problems")).to_contain_text(MARKUP)
        expect(page.locator("#problems")).to_contain_text("outside the advice's folder")
        expect(page.locator(".cm-lintRange-error").last).to_have_text('"../outside.rtl"')
        page.keyboard.press("Control+s")
        expect(page.locator("#toast")).to_contain_text(file.name)
        assert file.read_text().endswith('USE "../outside.rtl"')
        expect(page.locator("img[src=x]")).to_have_count(0)
