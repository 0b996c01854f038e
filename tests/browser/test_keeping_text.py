"""No tab, editor or stopped server makes the page lose a text."""

import shlex
import signal

import pytest
from playwright.sync_api import expect

from benchmarks.browser import teaching
from ratle import Agent

SWING = "# Why it works\nUSE mountain_car\nRULE Swing: IF Velocity > 0 THEN PushRight ELSE PushLeft END\n"
QUICK = ("--learner", "advice-only", "--out", "run")


@pytest.fixture
def file(tmp_path):
    (tmp_path / "my.rtl").write_text(SWING)
    return tmp_path / "my.rtl"


def editor(page):
    return page.get_by_role("textbox", name="Advice")


def append(page, text):
    editor(page).press("Control+End")
    page.keyboard.insert_text(text)


def save(page):
    with page.expect_response("**/api/save"):
        page.locator("#save").click()


def test_two_tabs(page, file):
    with teaching(file.parent, file.name, *QUICK) as (address, _):
        other = page.context.new_page()
        for tab in (page, other):
            tab.goto(address)
        append(page, "# fir\0st\n")
        expect(editor(other)).to_contain_text("# first")

        for choice, lost, kept in [("Load that version", "# b1", "# a1"), ("Keep mine", "# a2", "# b2")]:
            other.route("**/api/*", lambda route: route.abort())  # as a tab that has been asleep
            with page.expect_response("**/api/type"):
                append(page, f"# a{kept[-1]}\n")
            append(other, f"# b{kept[-1]}\n")
            other.unroute("**/api/*")
            expect(other.locator("#theirs mark")).to_have_text([f"# a{kept[-1]}"])
            other.locator("#save").click()
            expect(other.locator("#toast")).to_contain_text("Not saved")
            other.get_by_role("button", name=choice).click()
            for tab in (page, other):
                expect(editor(tab)).to_contain_text(kept)
                expect(editor(tab)).not_to_contain_text(lost)
                expect(tab.locator("#conflict")).to_be_hidden()
            save(page)
        assert file.read_text() == SWING + "# first\n# a1\n# b2\n"


def test_a_changed_file_and_double_clicks(page, file):
    with teaching(file.parent, file.name, *QUICK) as (address, _):
        page.goto(address)
        append(page, "# mine")
        file.write_text(SWING + "# <b>theirs")
        save(page)
        expect(page.locator("#theirs mark")).to_have_text(["# <b>theirs"])
        page.get_by_role("button", name="Load the file").click()
        expect(page.locator("#toast")).to_contain_text("Loaded")
        expect(editor(page)).to_contain_text("# <b>theirs")
        editor(page).press("Control+z")
        expect(editor(page)).to_contain_text("# mine")

        file.write_text("# theirs again")
        save(page)
        page.get_by_role("button", name="Overwrite the file").click()
        expect(page.locator("#conflict")).to_be_hidden()
        assert file.read_text() == SWING + "# mine"

        asked = []
        page.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
        for name, clicks in [("restart", 2), ("restart", 1), ("undo", 2), ("redo", 2)]:
            page.locator(f"#{name}").click(click_count=clicks, delay=100)
            expect(page.locator(f"#{name}")).to_have_attribute("aria-busy", "false")
        assert [asked.count(name) for name in ("restart", "undo", "redo")] == [2, 1, 1]


def test_text_typed_after_the_terminal_closes_reaches_the_resumed_run(page, file):
    late = page.context.new_page()
    with teaching(file.parent, file.name, *QUICK) as (address, process):
        late.goto(address)
        with late.expect_response("**/api/type"):
            append(late, "IF Position > 0.3 THEN Coast END")
        with late.expect_response("**/api/apply"):
            late.locator("#apply").click()
        process.send_signal(signal.SIGHUP)
        assert process.wait(30) == 0
    assert len(Agent.load(file.parent / "run").advice.rules) == 2
    expect(late.locator("#fault")).to_contain_text("Your text is in the run's folder")

    append(late, " # too late")
    text = SWING + "IF Position > 0.3 THEN Coast END # too late"
    expect(late.locator("#fault")).to_contain_text("only in this browser")
    with late.expect_download() as download:
        late.get_by_role("button", name="Download the text").click()
    assert download.value.path().read_text() == text
    _, *arguments = shlex.split(late.locator("#fault code").inner_text())
    late.close()

    with teaching(file.parent, *arguments) as (address, _):
        page.goto(address)
        expect(editor(page)).to_contain_text("# too late")
        save(page)
    assert file.read_text() == text
