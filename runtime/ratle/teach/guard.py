"""Who may talk to the server: this machine's user, from the page itself."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ratlec.limits import MAX_BYTES

#: The largest request: the longest advice, with room for JSON's escapes.
MOST_BYTES = 2 * MAX_BYTES
HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    """Every path starts with the token. A cookie wouldn't do, since all of a host's ports share those."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (self._refusal(scope) or self.app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        headers = Headers(scope=scope)
        host, token = headers.get("host", ""), scope["path"][1:].partition("/")[0]
        if not re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", host):  # any port, for `ssh -L`
            return PlainTextResponse("This page answers only as 127.0.0.1 or localhost.", 403)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("Other sites can't use this page.", 403)
        if not secrets.compare_digest(token.encode(errors="replace"), self.token.encode()):
            return PlainTextResponse("Open the whole address that ratle-teach printed.", 403)
        if "transfer-encoding" in headers:
            return PlainTextResponse("A request must state its length.", 411)
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return PlainTextResponse(f"Advice can have at most {MAX_BYTES:,} bytes.", 413)
        return None
