"""What people and monitors read: stats, health, metrics, the dashboard and the API's description."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi

from streamnb.errors import StreamnbError
from streamnb.server import dashboard
from streamnb.server.asgi import RefusedError, encode
from streamnb.server.desk import Desk
from streamnb.server.health import Watched
from streamnb.server.metrics import MEDIA, exposition
from streamnb.server.openapi import describe
from streamnb.service import Service
from streamnb.stats import read_stats

T = TypeVar("T")


def find(desks: Mapping[str, Desk], model: str) -> Desk:
    if model not in desks:
        raise RefusedError(404, f"this server has no model {model[:200]!r}; it serves {', '.join(desks)}")
    return desks[model]


def pages(desks: Mapping[str, Desk], watched: Watched, *, has_token: bool) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)

    async def look(model: str, work: Callable[[Service], T]) -> T:
        return await find(desks, model).look(work)

    @app.get("/v1/models/{model}/stats")
    async def stats(model: str) -> Response:
        desk = find(desks, model)
        desk.check_store()
        return _json(await asyncio.to_thread(read_stats, desk.store, model))

    @app.get("/healthz")
    async def healthz() -> Response:
        status, health = watched.health()
        return _json(health, status)

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(exposition(watched), media_type=MEDIA)

    @app.get("/openapi.json")
    async def openapi() -> Response:
        return _json(description)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return _json({"detail": f"{first['loc'][-1]} is not valid: {first['msg']}"}, 400)

    @app.exception_handler(RefusedError)
    @app.exception_handler(StreamnbError)
    async def refused(_: Request, error: Exception) -> Response:
        return _json({"detail": str(error)}, error.status if isinstance(error, RefusedError) else 503)

    app.include_router(for_the_page := dashboard.router(look, list(desks)))
    generated = get_openapi(title="dashboard", version="1", routes=for_the_page.routes)
    description = describe(list(desks), generated, has_token=has_token)
    return app


def _json(value: Any, status: int = 200) -> Response:
    return Response(encode(value), status, media_type="application/json")
