"""Listening on a port, with the guards that suit the address."""

import re
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress

import uvicorn

from hashweave.collection import Collection
from hashweave.errors import InputError
from hashweave.server.app import make_app
from hashweave.server.guards import host_name, is_loopback


def serve(
    collection: Collection,
    name: str,
    *,
    host: str,
    port: int,
    token: str | None,
    is_public: bool,
    allowed_hosts: Sequence[str],
    writable: bool,
    tell: Callable[[str], None],
) -> None:
    """Answer until interrupted. `tell` is given the address."""
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise InputError("A token is one or more ASCII letters, digits or signs, with no spaces.")
    names = [host_name(allowed) for allowed in allowed_hosts]
    if not all(names):
        raise InputError("--allow-host takes a name, such as search.example.org, not an address.")
    with _listening(host, port, loopback_only=token is None and not is_public) as listener:
        address, port = listener.getsockname()[:2]
        hosts = {*names, host.lower()} if is_loopback(address) or names else None
        app = make_app(collection, name, token=token, hosts=hosts, writable=writable)
        shown = f"[{address}]" if ":" in address else address
        tell(f"Serving {name} at http://{shown}:{port}/ (Ctrl+C stops it)")
        config = uvicorn.Config(
            app, log_level="warning", ws="none", server_header=False, timeout_graceful_shutdown=5
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listening(host: str, port: int, *, loopback_only: bool) -> socket.socket:
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        if loopback_only and not is_loopback(str(address[0])):
            raise InputError(
                f"Other machines can reach {host}, so it needs a token. Set HASHWEAVE_TOKEN, or "
                "give --no-token to let anyone there read every record."
            )
        listener = socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {host!r}, port {port}: {reason}. Choose another --host or --port."
        ) from error
    # Connections inherit this. Without it, an answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
