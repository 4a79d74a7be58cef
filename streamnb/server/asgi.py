"""Reading a request and sending an answer, on bare ASGI."""

import msgspec
from starlette.types import Receive, Send

JSON = b"application/json"
encode = msgspec.json.Encoder().encode


class Problem(msgspec.Struct):
    """Why a request was refused: the cause, then the cure."""

    detail: str


class RefusedError(Exception):
    def __init__(self, status: int, cause: str, *headers: tuple[bytes, bytes]) -> None:
        super().__init__(cause)
        self.status, self.headers = status, headers

    async def send(self, send: Send) -> None:
        await respond(send, self.status, encode(Problem(str(self))), JSON, *self.headers)


async def respond(send: Send, status: int, body: bytes, media: bytes = JSON, *more: tuple[bytes, bytes]) -> None:
    headers = [(b"content-type", media), (b"content-length", b"%d" % len(body)), *more]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def read_body(receive: Receive, announced: bytes | None, most_bytes: int) -> bytes:
    """Refuses a body that is too large before reading it, or else as soon as it has passed the limit."""
    pieces, size = [], 0
    if int(announced or 0) <= most_bytes:
        while size <= most_bytes:
            message = await receive()
            if message["type"] != "http.request":
                raise RefusedError(400, "the connection closed before the body had ended")
            pieces.append(message.get("body", b""))
            size += len(pieces[-1])
            if size <= most_bytes and not message.get("more_body"):
                return b"".join(pieces)
    raise RefusedError(413, f"the body is over the limit of {most_bytes:,} bytes; send less at a time")
