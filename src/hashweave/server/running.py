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
    allowed_hosts: Sequence[str],
    writable: bool,
    tell: Callable[[str], None],
) -> None:
    """Answer until interrupted. `tell` is given the address, and any warning."""
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise InputError("A token is one or more ASCII letters, digits or signs, with no spaces.")
    names = [host_name(allowed) for allowed in allowed_hosts]
    if not all(names):
        raise InputError("--allow-host takes a name, such as search.example.org, not an address.")
    with _listening(host, port) as listener:
        address, port = listener.getsockname()[:2]
        hosts = {*names, host.lower()} if is_loopback(address) or names else None
        app = make_app(collection, name, token=token, hosts=hosts, writable=writable)
        if warning := exposure_warning(address, token):
            tell(warning)
        shown = f"[{address}]" if ":" in address else address
        tell(f"Serving {name} at http://{shown}:{port}/ (Ctrl+C stops it)")
        config = uvicorn.Config(
            app, log_level="warning", ws="none", server_header=False, timeout_graceful_shutdown=5
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def exposure_warning(address: str, token: str | None) -> str:
    if is_loopback(address) or token is not None:
        return ""
    return (
        f"Warning: {address} is open to other machines, and there is no token: anyone who reaches "
        "it can read every record. Set HASHWEAVE_TOKEN, or give --token."
    )


def _listening(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        listener = socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {host!r}, port {port}: {reason}. Choose another --host or --port."
        ) from error
    # Connections inherit this. Without it, an answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
