"""Who may ask.

With a token, whoever sends it: a browser adds no bearer token of its own accord, so no other site can borrow one.
Without, we listen on loopback only, and what is left to keep out is a web page in a browser on this machine. That can
post from its own origin, or point its own name at 127.0.0.1 (DNS rebinding), but it cannot forge Origin or Host.
"""

import hmac
import os
import re

from streamnb.errors import StreamnbError
from streamnb.server.asgi import RefusedError

_LOOPBACK = re.compile(rb"(?:(?:[a-z0-9-]+\.)*localhost\.?|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?", re.IGNORECASE)
SHORTEST_TOKEN = 16


def read_token() -> str | None:
    token = os.environ.get("STREAMNB_TOKEN") or None
    if token and not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},}}", token):
        raise StreamnbError(
            f"STREAMNB_TOKEN needs {SHORTEST_TOKEN} or more ASCII characters and no spaces; "
            "make one with `openssl rand -hex 24`"
        )
    return token


class Guard:
    def __init__(self, token: str | None) -> None:
        self._token = token.encode() if token else None

    def check(self, path: str, headers: dict[bytes, bytes]) -> None:
        """Raises RefusedError."""
        if self._token is None:
            self._check_site(path, headers)
        elif not _is_public(path):
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(given.strip(), self._token):
                cause = "the token is missing or wrong; send `Authorization: Bearer` with the server's STREAMNB_TOKEN"
                raise RefusedError(401, cause, (b"www-authenticate", b"Bearer"))

    def _check_site(self, path: str, headers: dict[bytes, bytes]) -> None:
        host = headers.get(b"host", b"localhost")
        if not _LOOPBACK.fullmatch(host):
            raise RefusedError(403, "the Host is not this machine; use localhost, or set STREAMNB_TOKEN on the server")
        origin, site = headers.get(b"origin"), headers.get(b"sec-fetch-site")
        is_foreign = (origin is not None and origin != b"http://" + host) or site in (b"cross-site", b"same-site")
        if is_foreign and not _is_public(path):
            raise RefusedError(403, "a page of another origin may not use this server; call it from your back end")


def _is_public(path: str) -> bool:
    return path in ("/", "/healthz") or path.startswith("/assets/")
