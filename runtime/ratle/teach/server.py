"""The page's files and its requests, served on 127.0.0.1 from a thread."""

import asyncio
import functools
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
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
from ratle.teach.guard import Guard
from ratle.teach.session import Session
from ratle_ir import RatleError
from ratlec.render import draw

_DRAWING = threading.Lock()  # Graphviz has global state.


class Text(BaseModel):
    text: str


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

    async def type(self, body: Text) -> None:
        self.session.notebook.typed = body.text

    async def check(self, body: Text) -> Any:
        session = self.session
        review = await asyncio.to_thread(session.review, body.text)
        return session.source.describe(review) | {"applied": body.text == session.applied.text}

    async def apply(self, body: Text) -> Any:
        self.session.notebook.typed = body.text
        return self.session.source.describe(await self._ask(self.session.apply, body.text))

    async def undo(self, _: Nothing) -> None:
        await self._ask(self.session.undo)

    async def restart(self, _: Nothing) -> None:
        await self._ask(self.session.restart)

    async def pace(self, body: Pace) -> None:
        await self._ask(self.session.trainer.carry_on, body.pace)

    async def save(self, body: Text) -> Any:
        self.session.notebook.typed = body.text
        return {"message": await self._ask(self.session.save)}

    async def refined(self, _: Nothing) -> Any:
        return {"text": await self._ask(self.session.refined)}


REQUESTS: dict[str, type[BaseModel]] = {
    **dict.fromkeys(("opening", "status", "verdicts", "undo", "restart", "refined"), Nothing),
    **dict.fromkeys(("type", "check", "apply", "save"), Text),
    **{"frame": Frame, "picture": Picture, "pace": Pace},
}


def application(session: Session, token: str) -> ASGIApp:
    api = Api(session)

    async def answer(name: str, request: Request) -> Response:
        try:
            body = REQUESTS[name].model_validate_json(await request.body())
        except ValidationError as error:
            return PlainTextResponse(f"The request is malformed: {error.errors()[0]['msg']}", 400)
        try:
            return JSONResponse(await getattr(api, name)(body))
        except RatleError as error:
            return PlainTextResponse(str(error), 409)

    routes = [Route(f"/api/{name}", functools.partial(answer, name), methods=["POST"]) for name in REQUESTS]
    files = Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return Guard(Starlette(routes=[Mount(f"/{token}", routes=[*routes, files])]), token)


def listen(port: int) -> socket.socket:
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
