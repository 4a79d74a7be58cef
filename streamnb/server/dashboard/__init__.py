"""The dashboard: a static page, and the one document that it polls."""

from importlib.resources import files
from pathlib import PurePath

import msgspec
from fastapi import APIRouter, HTTPException, Response

from streamnb.server.dashboard.overview import Look, Overview

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def router(look: Look, models: list[str]) -> APIRouter:
    """`await look(model, fn)` runs `fn(service)` off the event loop, with that model's service to itself."""
    routes = APIRouter()
    overviews = {model: Overview(look, model) for model in models}
    assets = {file.name: file for file in files(__name__).joinpath("assets").iterdir()}

    @routes.get("/assets/{name}", include_in_schema=False)
    def asset(name: str) -> Response:
        if name not in assets:
            raise HTTPException(404, "there is no such file")
        kind = _TYPES.get(PurePath(name).suffix)
        return Response(assets[name].read_bytes(), media_type=kind, headers={"Cache-Control": "no-cache"})

    @routes.get("/", include_in_schema=False)
    def page() -> Response:
        return asset("index.html")

    @routes.get("/v1/models", summary="The models that are served")
    async def served() -> dict[str, list[str]]:
        return {"models": models}

    @routes.get(
        "/v1/models/{model}/overview",
        summary="What the dashboard shows",
        responses={404: {"description": "No such model"}, 503: {"description": "The store is away"}},
    )
    async def overview(model: str) -> Response:
        """Its shape follows the page. Programs should read `stats`."""
        if model not in overviews:
            raise HTTPException(404, f"no such model is served; choose one of: {', '.join(models)}")
        return Response(msgspec.json.encode(await overviews[model].read()), media_type="application/json")

    return routes
