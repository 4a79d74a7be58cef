"""Sockets, and uvicorn with limits on what a client may hold on to."""

import asyncio
import ipaddress
import socket
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from streamnb import limits
from streamnb.errors import StreamnbError

PATIENCE_SECONDS = 30.0
HEAD_BYTES = 64 * 2**10
CONNECTIONS = 1_000


def listen(host: str, port: int, *, needs: str | None) -> socket.socket:
    """A listening socket. `needs` says what is lacking for any address but loopback, if something is."""
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 first
        if needs and not ipaddress.ip_address(address[0]).is_loopback:
            raise StreamnbError(f"other machines could reach {host}; {needs}")
        return socket.create_server(address, family=family, backlog=2 * CONNECTIONS)
    except (OSError, UnicodeError, OverflowError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise StreamnbError(f"cannot listen on {host}:{port} ({cause}); choose another address or port") from None


def listen_for_http(host: str, port: int, token: str | None) -> socket.socket:
    return listen(host, port, needs=None if token else "set STREAMNB_TOKEN, or listen on 127.0.0.1")


def address_of(listening: socket.socket) -> str:
    host, port = listening.getsockname()[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def http_server(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http=_Connection,
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        limit_concurrency=CONNECTIONS,
        timeout_graceful_shutdown=10,
    )
    return uvicorn.Server(config)


class _Connection(HttpToolsProtocol):
    """uvicorn would wait for a request for ever, and take in headers and trailers without end."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._received = 0
        self._watch = self.loop.call_later(PATIENCE_SECONDS, self._look, self.scope)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def data_received(self, data: Any) -> None:
        before = self.scope
        super().data_received(data)
        if self.scope is not before:  # each request has a scope of its own
            self._received = 0
            return
        self._received += len(data)
        is_in_head = self.cycle is None or self.cycle.scope is not self.scope
        if is_in_head and self._received > HEAD_BYTES:
            self.send_400_response(f"the headers are over the limit of {HEAD_BYTES:,} bytes")
        elif self._received > 4 * limits.EVENT_BYTES:
            self.transport.abort()

    def _look(self, scope_then: Any) -> None:
        cycle = self.cycle
        is_our_turn = cycle and cycle.scope is self.scope and not cycle.more_body and not cycle.response_started
        if self.scope is scope_then and (self.flow.write_paused or not is_our_turn):
            self.transport.abort()
        else:
            self._watch = self.loop.call_later(PATIENCE_SECONDS, self._look, self.scope)
