"""What every request passes first: its Host header, its token and its size."""

import ipaddress
import re
import secrets
from collections.abc import Container
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hashweave.server.answers import problem
from hashweave.server.limits import LARGE_PATHS, MAX_BODY_BYTES, MAX_UPLOAD_BYTES

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:\[\]]+?)\.?)(?::[0-9]+)?")
_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def host_name(header: str) -> str:
    """The name in a Host header, or "" if it is malformed."""
    found = _HOST.fullmatch(header.lower())
    return found[1] or found[2] if found else ""


@dataclass
class Guards:
    app: ASGIApp
    token: str | None
    hosts: Container[str] | None
    """The names that are answered besides loopback's. None answers any."""
    open_paths: Container[str]
    """What needs no token. All else does, so that a new route is closed from the start."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        limit = MAX_UPLOAD_BYTES if scope["path"] in LARGE_PATHS else MAX_BODY_BYTES
        handler = self._refusal(scope["path"], Headers(scope=scope), limit) or self.app
        await handler(scope, _limited(receive, limit), send_with_headers)

    def _refusal(self, path: str, headers: Headers, limit: int) -> Response | None:
        # Any web page can point a name of its own at 127.0.0.1, and then read what is there.
        host = host_name(headers.get("host", ""))
        if self.hosts is not None and not is_loopback(host) and host not in self.hosts:
            return problem(
                421, f"This server does not answer to the name {host[:100]!r}. See --allow-host."
            )
        if path not in self.open_paths and not self._has_token(headers.get("authorization", "")):
            return problem(
                401,
                "Send the server's token in the header Authorization: Bearer TOKEN.",
                {"WWW-Authenticate": "Bearer"},
            )
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > limit:
            return problem(413, _too_large(limit))
        return None

    def _has_token(self, authorization: str) -> bool:
        scheme, _, given = authorization.partition(" ")
        return self.token is None or (
            scheme.lower() == "bearer"
            and secrets.compare_digest(given.strip().encode(), self.token.encode())
        )


def _too_large(limit: int) -> str:
    return f"That is too large: this request may have at most {limit / 1e6:g} MB."


def _limited(receive: Receive, limit: int) -> Receive:
    """A body that comes in chunks declares no length, so it is counted as it arrives."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > limit:
            raise HTTPException(413, _too_large(limit))
        return message

    return counting
