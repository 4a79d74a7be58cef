"""The API's description. Its schemas come from the very types that read the requests and write the answers."""

from importlib.metadata import version
from typing import Any

import msgspec

from streamnb.events import Event
from streamnb.results import Outcome, Prediction, Reject
from streamnb.server.api import MOST_EVENTS
from streamnb.server.asgi import Problem
from streamnb.server.desk import Queued
from streamnb.server.health import Health

Json = dict[str, Any]
_REFUSALS = {
    "400": "The request cannot be used.",
    "401": "The token is missing or wrong.",
    "403": "The request comes from a page of another origin, or names another host.",
    "404": "The server has no such model.",
    "413": "The body is too large.",
    "503": "The store or the log is away. Send the request again.",
}
_FOR_MAIL = {"id": "string", "label": "string", "by": "string", "forget": "boolean"}


def describe(models: list[str], generated: Json, *, has_token: bool) -> Json:
    """`generated` is FastAPI's description of further routes."""
    types = [Event, Prediction, Outcome, Queued, Reject, Problem, Health]
    references, schemas = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    event, prediction, outcome, queued, reject, problem, health = references
    for internal in ("parsed_mail", "retract"):
        del schemas["Event"]["properties"][internal]
    needs = {"text": "string", "features": "object", "mail": "string", "mail_base64": "string"}
    schemas["Event"]["anyOf"] = [
        *({"required": [name], "properties": {name: {"type": kind}}} for name, kind in needs.items()),
        *({"required": ["id", vote]} for vote in ("label", "forget")),
    ]
    del schemas["Mail"], schemas["Retraction"]
    schemas |= generated.get("components", {}).get("schemas", {})
    model = {"name": "model", "in": "path", "required": True, "schema": {"type": "string", "enum": models}}
    refusals = {status: _answer(cause, problem) for status, cause in _REFUSALS.items()}
    for_mail = [_query(name, kind, "For a message/rfc822 body: the event's field.") for name, kind in _FOR_MAIL.items()]

    def post(name: str, summary: str, example: Json, more: list[Json], now: Json, later: Json) -> Json:
        events = {"anyOf": [event, {"type": "array", "items": event, "maxItems": MOST_EVENTS}]}
        content = {
            "application/json": {"schema": events, "example": example},
            "message/rfc822": {"schema": {"type": "string", "format": "binary"}},
        }
        answers = {
            "200": _answer("One answer for an event, a list for a list.", _one_or_list(now, reject)),
            "202": _answer("On Kafka: the broker has the labels, and a worker will learn them.", _one_or_list(later)),
        }
        operation = {"operationId": name, "summary": summary, "parameters": [model, *more, *for_mail]}
        return {
            "post": operation | {"requestBody": {"required": True, "content": content}, "responses": answers | refusals}
        }

    def get(name: str, summary: str, answers: Json, **more: Any) -> Json:
        return {"get": {"operationId": name, "summary": summary, "responses": refusals | answers, **more}}

    explain = _query("explain", "boolean", "Add the features that weighed most.")
    text = {"description": "Prometheus's text format.", "content": {"text/plain": {"schema": {"type": "string"}}}}
    paths = {
        "/v1/models/{model}/classify": post(
            "classify",
            "Classify events, then learn those that have a label",
            {"id": "m1", "text": "win a free cruise"},
            [explain],
            prediction,
            prediction,
        ),
        "/v1/models/{model}/feedback": post(
            "feedback",
            "Label events, or take labels back",
            {"id": "m1", "label": "spam", "by": "ann"},
            [],
            outcome,
            queued,
        ),
        "/v1/models/{model}/stats": get(
            "stats",
            "The model's figures",
            {"200": _answer("What `streamnb stats --json` prints.", {"type": "object"})},
            parameters=[model],
        ),
        "/healthz": get(
            "health",
            "Whether the server can reach its store and its log",
            {"200": _answer("All is well.", health), "503": _answer("The cause, for each model in trouble.", health)},
            security=[],
        ),
        "/metrics": get("metrics", "Metrics for Prometheus", {"200": text}),
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "streamnb", "version": version("streamnb")},
        "paths": paths | generated["paths"],
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "security": [{"token": []}] if has_token else [],
    }


def _query(name: str, kind: str, description: str) -> Json:
    return {"name": name, "in": "query", "description": description, "schema": {"type": kind}}


def _answer(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _one_or_list(one: Json, *others: Json) -> Json:
    return {"anyOf": [one, {"type": "array", "items": {"anyOf": [one, *others]}}]}
