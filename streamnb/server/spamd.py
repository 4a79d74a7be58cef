"""The spamd port: one request for each connection."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from streamnb.errors import StreamnbError, UnusableError
from streamnb.results import Reject
from streamnb.server import spamd_protocol as protocol
from streamnb.server.api import Options, mail_item
from streamnb.server.desk import Desk
from streamnb.server.spamd_protocol import EX_DATAERR, EX_PROTOCOL, Request, SpamdError

PATIENCE_SECONDS = 30.0
CONNECTIONS = 256
LOOPBACK = ("127.0.0.0/8", "::1")
Network = IPv4Network | IPv6Network


def networks(allowed: Sequence[str]) -> list[Network]:
    try:
        return [ip_network(part.strip(), strict=False) for some in allowed or LOOPBACK for part in some.split(",")]
    except ValueError as error:
        raise StreamnbError(f"--spamd-allow: {error}; write one like 10.0.0.0/8") from None


class Spamd:
    def __init__(self, desk: Desk, allowed: Sequence[Network]) -> None:
        self._desk, self._allowed = desk, allowed
        self.conversations: set[asyncio.Task[object]] = set()

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.conversations.add(task := asyncio.current_task())  # type: ignore[arg-type]
        try:
            with suppress(OSError, RuntimeError):  # the client has gone, or is too slow
                writer.write(await self._answer(reader, writer.get_extra_info("peername")))
                async with asyncio.timeout(PATIENCE_SECONDS):
                    writer.write_eof()
                    # To close with input unread would reset the connection, and the client would lose our answer.
                    while await reader.read(2**16) and len(self.conversations) <= CONNECTIONS:
                        pass
                    writer.close()
                    await writer.wait_closed()
        finally:
            writer.transport.abort()
            self.conversations.discard(task)

    async def _answer(self, reader: asyncio.StreamReader, peer: tuple[str, int] | None) -> bytes:
        try:
            if not peer or not any(ip_address(peer[0]) in network for network in self._allowed):
                raise SpamdError(protocol.EX_NOPERM, "your address is not among the networks of --spamd-allow")
            if len(self.conversations) > CONNECTIONS:
                raise SpamdError(protocol.EX_TEMPFAIL, f"the limit of {CONNECTIONS} connections is reached; try again")
            request, sent = await receive(reader)
            if request.method in ("PING", "SKIP"):
                return b"SPAMD/1.5 0 PONG\r\n" if request.method == "PING" else b""
            if request.method == "TELL":
                return await self._tell(request, sent)
            if self._desk.receipts.is_crowded:
                await self._desk.keep_pace()
            return await asyncio.to_thread(self._judge, request, sent)
        except SpamdError as error:
            return error.answer
        except StreamnbError as error:
            return SpamdError(
                EX_DATAERR if isinstance(error, UnusableError) else protocol.EX_TEMPFAIL, str(error)
            ).answer

    def _judge(self, request: Request, sent: bytes) -> bytes:
        message = request.message(sent)
        prediction = self._desk.classify(mail_item(message), explained=request.method in protocol.REPORTS)
        return protocol.verdict(request, message, prediction)

    async def _tell(self, request: Request, sent: bytes) -> bytes:
        sets, removes = request.tells("set"), request.tells("remove")
        label, user = request.headers.get("message-class", "").lower(), request.headers.get("user")
        if sets and removes:
            raise SpamdError(EX_PROTOCOL, "Set and Remove both name local; send one of them")
        if sets and label not in (protocol.SPAM, protocol.HAM):
            raise SpamdError(EX_PROTOCOL, "Set needs a Message-class of spam or ham")
        if not (sets or removes):
            return protocol.answer([])
        options = Options(label=label, by=user) if sets else Options(forget=True, by=user)
        (result,) = await self._desk.vote([await asyncio.to_thread(lambda: mail_item(request.message(sent), options))])
        if isinstance(result, Reject):
            raise SpamdError(EX_DATAERR, result.cause)
        is_news = result.outcome not in ("duplicate", "unknown")
        return protocol.answer(["DidSet: local" if sets else "DidRemove: local"] * is_news)


async def receive(reader: asyncio.StreamReader) -> tuple[Request, bytes]:
    """The request and its message as it was sent. Whatever arrives, this raises only SpamdError and OSError."""
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            request = protocol.read_head(await _head(reader))
            if request.method in ("PING", "SKIP"):
                return request, b""
            if request.length is not None:
                return request, await reader.readexactly(request.length)
            message = bytearray()
            while piece := await reader.read(2**16):
                message += piece
                protocol.check_size(len(message))
            return request, bytes(message)
    except asyncio.IncompleteReadError:
        raise SpamdError(EX_PROTOCOL, "the message is shorter than its Content-length") from None
    except TimeoutError:
        raise SpamdError(protocol.EX_TIMEOUT, f"the request took over {PATIENCE_SECONDS:g} s to arrive") from None


async def _head(reader: asyncio.StreamReader) -> list[bytes]:
    with suppress(ValueError):  # a line that is longer than the reader's buffer
        lines = [await reader.readline()]
        method, _ = protocol.read_first_line(lines[0])
        size = len(lines[0])
        while size <= protocol.HEAD_BYTES:
            if method in ("PING", "SKIP") or not (line := await reader.readline()).strip():
                return lines
            lines.append(line)
            size += len(line)
    raise SpamdError(EX_PROTOCOL, f"the headers are over the limit of {protocol.HEAD_BYTES:,} bytes")
