import http.client
import json
import mimetypes
import os
import re
import signal
import threading
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from click.testing import CliRunner

from ratle import RatleError
from ratle.commands.teach import main
from ratle.teach.server import listen, serving


@pytest.fixture
def send(begin):
    """Sends a request to a session of this test's own, and gives the response and its text."""
    session = begin(env="MountainCar-v0", learner="advice-only")
    with listen(0) as listener, serving(session, listener) as address:
        assert listener.getsockname()[0] == "127.0.0.1"
        url = urlsplit(address)

        def send(path, body=None, headers=None):
            with closing(http.client.HTTPConnection(url.netloc, timeout=120)) as connection:
                text = body if body is None or isinstance(body, str) else json.dumps(body)
                target = path if path.startswith("/") else url.path + path
                connection.request("GET" if body is None else "POST", target, text, headers or {})
                response = connection.getresponse()
                return response, response.read().decode()

        (thread := threading.Thread(target=session.run)).start()
        send.port, send.session = url.port, session
        yield send
        session.stop()
        thread.join()


def test_only_the_page_itself_is_answered(send):
    own, advice = f"localhost:{send.port}", {"text": "IF TRUE THEN Coast END"}
    page, text = send("")
    assert page.status == 200 and "default-src 'self'" in page.headers["content-security-policy"]
    assert "//" not in text
    for path, body, headers, status in [
        ("/", None, {}, 403),
        ("/page.js", None, {}, 403),
        ("/wr%C3%B6ng/api/apply", advice, {}, 403),
        ("api/apply", advice, {"Host": f"other.test:{send.port}"}, 403),
        ("api/apply", advice, {"Host": f"localhost.other.test:{send.port}"}, 403),
        ("api/apply", advice, {"Origin": "http://other.test"}, 403),
        ("api/apply", advice, {"Origin": f"http://127.0.0.1:{send.port + 1}"}, 403),
        ("api/apply", advice, {"Origin": "null"}, 403),
        ("api/apply", "", {"Content-Length": "9000000"}, 413),
        ("api/apply", "{", {}, 400),
        ("api/frame", {"steps": 10**9}, {}, 400),
        ("api/undo", {}, {}, 409),
        ("api/undo", None, {}, 404),
        ("../server.py", None, {}, 404),
        ("api/status", {}, {"Host": own, "Origin": f"http://{own}"}, 200),
    ]:
        assert send(path, body, headers)[0].status == status, (path, headers)
    assert json.loads(send("api/status", {})[1])["rules"] == 0


def test_a_conversation(send):
    def ask(name, **body):
        response, text = send(f"api/{name}", body)
        assert response.status == 200, text
        return json.loads(text)

    text = ask("opening")["text"] + "IF Velocty > 0 THEN PushRight END"
    ask("type", text=text, seen=ask("draft")["revision"])
    assert ask("opening")["text"] == text
    review = ask("check", text=text)
    assert [(x["code"], x["from"], x["to"]) for x in review["diagnostics"]] == [("E201", [6, 4], [6, 11])]
    assert review["completions"]["input"] == ["Position", "Velocity"] and not review["valid"]

    text = text.replace("Velocty", "Velocity")
    assert ask("apply", text=text)["changes"] == {"added": 1, "replaced": 0, "forgotten": 0}
    (rule,), (verdict,) = ask("check", text=text)["rules"], ask("verdicts")["rules"]
    assert (rule["live"], rule["from"], rule["id"]) == (True, 6, verdict["rule"])
    assert (verdict["name"], verdict["verdict"]) == ("line 6", "untested")
    assert 'data-unit="0"' in ask("picture")["svg"]
    assert [x["added"] for x in ask("status")["arrivals"]] == [1]


def test_typing_is_on_the_disk_when_it_is_answered_and_a_stale_tab_is_refused(send):
    first = json.loads(send("api/opening", {})[1])["revision"]
    written = json.loads(send("api/type", {"text": "# one tab", "seen": first})[1])
    assert (send.session.folder.path / "typed.rtl").read_text() == "# one tab"
    for name in ("type", "save"):
        response, text = send(f"api/{name}", {"text": "# another", "seen": first})
        assert (response.status, json.loads(text)["theirs"]) == (412, written)
    send("api/apply", {"text": "# another"})
    assert json.loads(send("api/draft", {})[1]) == written


def test_the_page_is_told_when_its_text_cannot_be_kept(send):
    draft = send.session.draft
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("os.fsync", Mock(side_effect=OSError(28, "No space left on device")))
        _, text = send("api/type", {"text": "# mine", "seen": draft.current.revision})
    assert "No space left" in json.loads(text)["fault"] and draft.text == "# mine"


@pytest.fixture
def wrong_registry():
    """Windows takes the types of files from its registry, which other programs change."""
    for suffix in (".js", ".css", ".svg", ".html"):
        mimetypes.add_type("text/plain", suffix)
    yield
    mimetypes.init()


def test_files_have_their_types_whatever_the_system_says(wrong_registry, send):
    found = [send(name)[0].headers.get_content_type() for name in ("", "page.js", "style.css", "icon.svg")]
    assert found == ["text/html", "text/javascript", "text/css", "image/svg+xml"]


def test_the_last_port_is_taken_again_if_it_is_free():
    with listen(0) as first:
        port = first.getsockname()[1]
        with listen(0, port) as second:
            assert second.getsockname()[1] != port
    with listen(0, port) as third:
        assert third.getsockname()[1] == port


def test_a_port_in_use():
    with listen(0) as listener, pytest.raises(RatleError, match="Choose another with --port"):
        listen(listener.getsockname()[1])


def test_the_browser_is_sent_to_the_page_through_a_private_file(begin, monkeypatch):
    opened = []

    def browse(uri):
        file = Path(url2pathname(urlsplit(uri).path))
        opened.extend([uri, file.stat().st_mode & 0o777, file.read_text()])
        os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr("webbrowser.open", browse)
    result = CliRunner().invoke(main, ["--env", "MountainCar-v0", "--learner", "advice-only", "--out", "run"])
    address, (uri, mode, content) = re.search(r"http://\S+", result.output)[0], opened
    assert address in content and address.split("/")[3] not in uri and mode == 0o600
    assert result.exit_code == 0 and "ratle-teach --resume run" in result.output
    assert Path("run/checkpoint.npz").exists() and not list(Path("run").glob("*.html"))
