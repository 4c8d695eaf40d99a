"""Runs the workspace's service in this process, so that killing it leaves nothing behind."""

import socket
from contextlib import suppress
from logging import getLogger
from typing import TYPE_CHECKING

from serving.http.origins import is_loopback
from siterisk.errors import SiteriskError, quoted

if TYPE_CHECKING:
    from siterisk.store.stores import Stores

log = getLogger(__name__)


def listen(host: str, port: int, has_keys: bool = False) -> socket.socket:
    """Takes the port at once, so that a clash shows before any slow work."""
    if not (has_keys or is_loopback(host)):
        raise SiteriskError(
            f"{quoted(host)} is not a loopback address, so it needs keys. "
            "Make one with `siterisk keys create NAME --role admin`."
        )
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise SiteriskError(
            f"Port {port} of {host}: {error.strerror}. Give another `--port` or `--host`."
        ) from None
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run_server(stores: "Stores", listener: socket.socket) -> None:
    import uvicorn

    from serving.service import workspace_app

    app = workspace_app(stores)
    log.info("The service is at %s, and its dashboard at /ui.", address_of(listener))
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, proxy_headers=False, timeout_graceful_shutdown=5
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
