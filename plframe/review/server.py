"""The live page's server. It lets in only the browser that has its address, on this machine.

Its routes are the page's own, and no interface for programs.
"""

import json
import os
import re
import secrets
import socket
from collections.abc import Awaitable, Callable
from functools import lru_cache, partial
from typing import Any

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from plframe.errors import InputError, PlframeError
from plframe.review.page import render
from plframe.review.requests import FromReviewer, FromTab, Sent, SentAnswer, Undo
from plframe.review.session import ReviewSession
from plframe.runtime.pictures import as_jpeg
from plframe.runtime.sounds import to_play

HOST = "127.0.0.1"
MOST_BYTES = 2**18
_SIDES = {"large": 2_000, "small": 256}  # pixels
_HEADERS = {
    "cache-control": "no-store",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
}

Endpoint = Callable[[Request], Awaitable[Response]]


def listen(port: int | None, last: int | None) -> socket.socket:
    """On `port`; or else on the `last` one if it is free, as the browser keeps unsent answers by
    port."""
    for each in [port] if port is not None else [last or 0, 0]:
        try:
            listener = socket.create_server((HOST, each))
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
        except OSError as error:
            reason = os.strerror(error.errno or 0)
    raise InputError(f"Port {port} cannot be used: {reason}. Give another --port, or none.")


def application(
    session: ReviewSession, content: dict[str, Any], port: int, token: str
) -> Callable[..., Awaitable[None]]:
    def posted(work: Callable[[bytes], Any], quick: bool = False) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            body = b""
            async for chunk in request.stream():
                if len(body := body + chunk) > MOST_BYTES:
                    return PlainTextResponse("The request is too large.", 413)
            try:
                result = work(body) if quick else await run_in_threadpool(work, body)
            except PlframeError as error:
                return PlainTextResponse(str(error), 409)
            except ValidationError:
                return PlainTextResponse("The request is not one that the page sends.", 400)
            if isinstance(result, bytes):
                return Response(result, media_type="application/octet-stream")
            return Response(json.dumps(result), media_type="application/json")

        return endpoint

    def page(request: Request) -> Response:
        state = session.state()
        shown = (
            content
            | session.card_batch["about"]
            | {name: state[name] for name in ("classes", "groups")}
        )
        text, policy = render(shown | {"state": state, "reviewer": session.reviewer}, live=True)
        return HTMLResponse(
            text.encode(errors="replace"),
            headers={"content-security-policy": f"{policy}; frame-ancestors 'none'"},
        )

    def file(request: Request) -> Response:
        form = request.path_params["form"]
        path = session.path_of(f"{form}/{request.path_params['name']}")
        if form == "sound" and path and (encoded := _played(path)):
            return _ranged(encoded, request.headers.get("range", ""))
        encoded = as_jpeg(path, _SIDES[form]) if path and form in _SIDES else None
        return Response(encoded, media_type="image/jpeg") if encoded else Response(status_code=404)

    def taking(kind: type[Sent], work: Callable[[Any], Any], quick: bool = False) -> Endpoint:
        return posted(lambda body: work(kind.model_validate_json(body)), quick)

    def of_model(job: str) -> Endpoint:
        return posted(partial(session.job, job))

    posts = {
        "next": taking(FromTab, lambda sent: session.next(sent.tab, sent.n), quick=True),
        "state": taking(FromTab, session.state, quick=True),
        "leave": taking(FromTab, lambda sent: session.leave(sent.tab), quick=True),
        "answer": taking(SentAnswer, session.answer),
        "undo": taking(Undo, session.undo),
        "reset": taking(FromReviewer, lambda sent: session.reset(sent.reviewer)),
        "sign": taking(FromReviewer, lambda sent: session.job("sign", sent.reviewer)),
        **{
            job: of_model(job)
            for job in ("rows", "selection", "overview", "card", "answers", "class")
        },
        **{
            f"download/{name}": taking(Sent, lambda _, name=name: session.job(f"download {name}"))  # type: ignore[misc]
            for name in ("labels.csv", "answers.csv", "report.html")
        },
    }
    routes = [Route(f"/{token}/", page), Route(f"/{token}/files/{{form}}/{{name}}", file)]
    routes += [
        Route(f"/{token}/{name}", endpoint, methods=["POST"]) for name, endpoint in posts.items()
    ]
    return _guarded(Starlette(routes=routes), port, token)


_played = lru_cache(16)(to_play)


def _ranged(sound: bytes, wanted: str) -> Response:
    """A browser can seek only in a clip of which it may ask for parts."""
    headers, size = {"accept-ranges": "bytes"}, len(sound)
    if not (found := re.fullmatch(r"bytes=(\d{1,15})-(\d{0,15})", wanted)):
        return Response(sound, headers=headers, media_type="audio/mpeg")
    first, last = int(found[1]), min(int(found[2] or size), size - 1)
    if first > last:
        return Response(status_code=416, headers={"content-range": f"bytes */{size}"})
    headers["content-range"] = f"bytes {first}-{last}/{size}"
    return Response(sound[first : last + 1], 206, headers, "audio/mpeg")


def _guarded(app: Starlette, port: int, token: str) -> Callable[..., Awaitable[None]]:
    hosts = [name + (f":{port}" if port != 80 else "") for name in (HOST, "localhost")]

    async def guard(scope: Any, receive: Any, send: Any) -> None:
        request = Request(scope)
        host, origin = request.headers.get("host"), request.headers.get("origin")
        given = scope["path"][1:].partition("/")[0].encode(errors="replace")
        welcome = host in hosts and origin in (None, f"http://{host}")

        async def with_headers(message: dict[str, Any]) -> None:
            if message["type"] == "http.response.start":
                own = {name for name, _ in message["headers"]}
                extra = ((name.encode(), value.encode()) for name, value in _HEADERS.items())
                message["headers"] = [
                    *message["headers"],
                    *(each for each in extra if each[0] not in own),
                ]
            await send(message)

        refusal = PlainTextResponse("Open the address that `plframe review` printed.", 403)
        serving: Any = app if welcome and secrets.compare_digest(given, token.encode()) else refusal
        await serving(scope, receive, with_headers)

    return guard


def make_server(
    session: ReviewSession, content: dict[str, Any], listener: socket.socket
) -> tuple[str, uvicorn.Server]:
    """The page's address, and a server that is yet to be run on the `listener`."""
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    config = uvicorn.Config(
        application(session, content, port, token),
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="critical",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    return f"http://{HOST}:{port}/{token}/", uvicorn.Server(config)
