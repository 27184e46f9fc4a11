"""The explorer's addresses: the page's files, and one JSON answer for each thing that the page asks."""

import json
import mimetypes
from collections.abc import Awaitable, Callable
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from rlreturns.display.plain import plain
from rlreturns.explorer import limits, warming
from rlreturns.explorer.answers import course, data, sampling, streams, worlds
from rlreturns.explorer.guard import guarded
from rlreturns.explorer.settings import Settings
from rlreturns.explorer.shelf import Shelf

Answer = Callable[[Settings], dict[str, Any]]

_ANSWERS: dict[str, Answer] = {
    "return": streams.streams,
    "worlds": worlds.presets,
    "world": worlds.world,
    "cell": worlds.cell,
    "breakpoints": worlds.changes,
    "race": worlds.race,
    "episodes": sampling.episodes,
    "learners": sampling.learners,
    "course": course.outline,
    "step": course.step,
    "check": course.check,
}


async def _settings(request: Request) -> Settings:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.REQUEST_BYTES:
            raise ValueError(f"That is more than the {limits.REQUEST_BYTES:,} bytes that a view takes. Shorten it.")
    try:
        return Settings(json.loads(body))
    except json.JSONDecodeError, UnicodeDecodeError, RecursionError:
        return Settings(None)


def _route(name: str, respond: Callable[[Request], Awaitable[dict[str, Any]]]) -> Route:
    # A refusal is an answer like any other, for the page to show. An error status would also land in the console.
    async def endpoint(request: Request) -> Response:
        try:
            answer = await respond(request)
        except (ValueError, OSError, ModuleNotFoundError, ClientDisconnect) as error:
            answer = {"error": str(error)}
        except MemoryError:
            answer = {"error": "Out of memory. Free some, or give a smaller input."}
        return Response(json.dumps(answer, separators=(",", ":")), media_type=JSONResponse.media_type)

    return Route(f"/api/{name}", endpoint, methods=["POST"])


def _answer(name: str, answer: Answer, settings: Settings) -> dict[str, Any]:
    with warming.without_waiting(name, settings):
        return plain(answer(settings))


async def _ask(name: str, answer: Answer, request: Request) -> dict[str, Any]:
    return await run_in_threadpool(_answer, name, answer, await _settings(request))


def create_app(shelf: Shelf) -> ASGIApp:
    """The whole explorer, with the logs on `shelf` in its Your data view."""

    async def upload(request: Request) -> dict[str, Any]:
        return {"id": await shelf.receive(request.query_params.get("name", ""), request.stream())}

    async def plotly(request: Request) -> Response:
        return FileResponse(str(files("plotly") / "package_data" / "plotly.min.js"))

    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers refuse for a module.
    answers = _ANSWERS | {name: partial(answer, shelf) for name, answer in data.ANSWERS.items()}
    routes = [
        *(_route(name, partial(_ask, name, answer)) for name, answer in answers.items()),
        _route("upload", upload),
        Route("/plotly.js", plotly),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return guarded(Starlette(routes=routes))
