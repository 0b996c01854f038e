"""The page's files and its requests, served on 127.0.0.1 from a thread."""

import asyncio
import functools
import mimetypes
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

import uvicorn
from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from ratle.teach import views
from ratle.teach.draft import ConflictError
from ratle.teach.guard import Guard
from ratle.teach.session import Session
from ratle_ir import RatleError
from ratlec.render import draw

_DRAWING = threading.Lock()  # Graphviz has global state.
#: Python asks the system for a file's type, and a browser refuses a script that Windows calls plain text.
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


class Text(BaseModel):
    text: str


class Edit(Text):
    seen: str  # the revision that the text replaces


class Revision(BaseModel):
    revision: str


class Frame(BaseModel):
    steps: int = Field(0, ge=0, le=1000)
    player: int = Field(0, ge=0)


class Pace(BaseModel):
    pace: Literal["paused", "slow", "brisk", "full"]


class Picture(BaseModel):
    trained: bool = False


class Nothing(BaseModel):
    pass


class Api:
    """Each method in `REQUESTS` answers a POST to api/NAME."""

    def __init__(self, session: Session) -> None:
        self.session = session

    def _ask(self, work: Callable[..., Any], *arguments: Any) -> Awaitable[Any]:
        return asyncio.wrap_future(self.session.ask(functools.partial(work, *arguments)))

    async def opening(self, _: Nothing) -> Any:
        return await self._ask(views.opening, self.session)

    async def status(self, _: Nothing) -> Any:
        return await self._ask(views.status, self.session)

    async def frame(self, body: Frame) -> Any:
        return await self._ask(views.frame, self.session, body.steps, body.player)

    async def verdicts(self, _: Nothing) -> Any:
        return await self._ask(views.verdicts, self.session)

    async def picture(self, body: Picture) -> Any:
        session = self.session
        version, advice = await self._ask(
            lambda: (
                session.version,
                session.agent.network.trained() if body.trained else session.agent.advice,
            )
        )

        def svg() -> str:
            with _DRAWING:
                return draw(advice, "svg").decode() if advice.rules else ""

        return {"version": version, "svg": await asyncio.to_thread(svg)}

    async def draft(self, _: Nothing) -> Any:
        return asdict(self.session.draft.current)

    async def type(self, body: Edit) -> Any:
        """The text is on the disk before this answers, unless the answer has a `fault`."""
        draft = self.session.draft
        written = asdict(await asyncio.to_thread(draft.write, body.text, body.seen))
        try:
            await asyncio.to_thread(draft.keep)
        except RatleError as error:
            return written | {"fault": str(error)}
        return written

    async def changed_file(self, _: Nothing) -> Any:
        theirs = await asyncio.to_thread(self.session.draft.changed_file)
        return theirs and asdict(theirs)

    async def acknowledge(self, body: Revision) -> None:
        await asyncio.to_thread(self.session.draft.acknowledge, body.revision)

    async def check(self, body: Text) -> Any:
        session = self.session
        review = await asyncio.to_thread(session.review, body.text)
        return session.source.describe(review) | {"applied": body.text == session.applied.text}

    async def apply(self, body: Text) -> Any:
        return self.session.source.describe(await self._ask(self.session.apply, body.text))

    async def undo(self, _: Nothing) -> None:
        await self._ask(self.session.undo)

    async def redo(self, _: Nothing) -> None:
        await self._ask(self.session.redo)

    async def restart(self, _: Nothing) -> None:
        await self._ask(self.session.restart)

    async def pace(self, body: Pace) -> None:
        await self._ask(self.session.trainer.resume, body.pace)

    async def save(self, body: Text) -> Any:
        return {"message": await self._ask(self.session.save, body.text)}

    async def refined(self, _: Nothing) -> Any:
        return {"text": await self._ask(self.session.refined)}


REQUESTS: dict[str, type[BaseModel]] = {
    **dict.fromkeys(("opening", "status", "verdicts", "draft", "changed_file", "refined"), Nothing),
    **dict.fromkeys(("undo", "redo", "restart"), Nothing),
    **dict.fromkeys(("check", "apply", "save"), Text),
    **{"type": Edit, "acknowledge": Revision, "frame": Frame, "picture": Picture, "pace": Pace},
}


def application(session: Session, token: str) -> ASGIApp:
    api = Api(session)
    for suffix, media_type in MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)

    async def answer(name: str, request: Request) -> Response:
        try:
            body = REQUESTS[name].model_validate_json(await request.body())
        except ValidationError as error:
            return PlainTextResponse(f"The request is malformed: {error.errors()[0]['msg']}", 400)
        try:
            return JSONResponse(await getattr(api, name)(body))
        except ConflictError as error:
            return JSONResponse({"message": str(error), "theirs": asdict(error.theirs)}, 412)
        except RatleError as error:
            return PlainTextResponse(str(error), 409)

    routes = [Route(f"/api/{name}", functools.partial(answer, name), methods=["POST"]) for name in REQUESTS]
    files = Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return Guard(Starlette(routes=[Mount(f"/{token}", routes=[*routes, files])]), token)


def listen(port: int, preferred: int = 0) -> socket.socket:
    """Listen on the port. If that is 0, take the `preferred` one if it is free, and otherwise any."""
    if preferred and not port:
        with suppress(RatleError):
            return listen(preferred)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise RatleError(
            f"can't listen on port {port}: {error.strerror}. Choose another with --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def serving(session: Session, listener: socket.socket) -> Iterator[str]:
    """Serve the session's page during the block, and give its address."""
    token = secrets.token_urlsafe(24)
    config = uvicorn.Config(
        application(session, token),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"
    finally:
        server.should_exit = True
        while thread.is_alive():
            session.refuse()
            thread.join(0.02)
