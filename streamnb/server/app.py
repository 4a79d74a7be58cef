"""The way of an HTTP request: past the guard, then to the API or to the pages."""

import re
from collections import Counter
from collections.abc import Mapping

from starlette.types import Message, Receive, Scope, Send

from streamnb import limits
from streamnb.errors import StreamnbError, UnusableError
from streamnb.server import api
from streamnb.server.asgi import RefusedError, encode, read_body, respond
from streamnb.server.desk import Desk
from streamnb.server.guard import Guard
from streamnb.server.health import Watched
from streamnb.server.pages import find, pages

ENDPOINTS: dict[str, api.Endpoint] = {"classify": api.classify, "feedback": api.feedback}
_API_PATH = re.compile(rf"/v1/models/([^/]+)/({'|'.join(ENDPOINTS)})")
_PAGE_HEADERS = {
    b"content-security-policy": b"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    b"font-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    b"x-content-type-options": b"nosniff",
    b"cross-origin-resource-policy": b"same-origin",
    b"referrer-policy": b"no-referrer",
    b"cache-control": b"no-store",
}


class App:
    def __init__(self, desks: Mapping[str, Desk], watched: Watched, token: str | None) -> None:
        self._desks, self._guard = desks, Guard(token)
        self._requests: Counter[tuple[str, int]] = watched.requests
        self._pages = pages(desks, watched, has_token=bool(token))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, match = dict(scope["headers"]), _API_PATH.fullmatch(scope["path"])
        endpoint = match[2] if match else "other"
        try:
            self._guard.check(scope["path"], headers)
            if not match:
                return await self._page(scope, receive, send)
            if scope["method"] != "POST":
                raise RefusedError(405, f"{endpoint} takes POST", (b"allow", b"POST"))
            desk = find(self._desks, match[1])
            body = await read_body(receive, headers.get(b"content-length"), limits.EVENT_BYTES)
            call = api.Call(desk, body, headers.get(b"content-type", b""), scope["query_string"])
            status, answer = await ENDPOINTS[endpoint](call)
            self._requests[endpoint, status] += 1
            return await respond(send, status, encode(answer))
        except RefusedError as error:
            refusal = error
        except UnusableError as error:
            refusal = RefusedError(400, str(error))
        except StreamnbError as error:
            refusal = RefusedError(503, str(error), (b"retry-after", b"2"))
        self._requests[endpoint, refusal.status] += 1
        return await refusal.send(send)

    async def _page(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = list((_PAGE_HEADERS | dict(message["headers"])).items())
                self._requests["other", message["status"]] += 1
            await send(message)

        await self._pages(scope, receive, send_safely)
