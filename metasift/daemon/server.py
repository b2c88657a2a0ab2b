"""The HTTP server, on a thread of its own."""

import functools
import socket
import threading
from typing import Any, Self

import uvicorn
from starlette.types import ASGIApp

from metasift.config.http import Http
from metasift.daemon.connection import Connection
from metasift.errors import SettingsError


def listen(http: Http) -> socket.socket:
    family = socket.AF_INET6 if ":" in http.host else socket.AF_INET
    try:
        return socket.create_server((http.host, http.port), family=family, backlog=2048)
    except OSError as error:
        raise SettingsError(
            f"cannot listen on {http.host} port {http.port}: {error.strerror}; "
            "choose another with --host or --port"
        ) from None


def address_of(listener: socket.socket, http: Http) -> str:
    host, port = listener.getsockname()[:2]
    scheme = "https" if http.tls_certificate else "http"
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


class Server:
    """Leaving it stops accepting connections, and returns once every request is answered."""

    def __init__(self, app: ASGIApp, listener: socket.socket, http: Http) -> None:
        protocol: Any = functools.partial(Connection, http)
        config = uvicorn.Config(
            app,
            http=protocol,
            ws="none",
            lifespan="off",
            interface="asgi3",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ssl_certfile=http.tls_certificate,
            ssl_keyfile=http.tls_key,
        )
        try:
            config.load()
        except OSError as error:
            raise SettingsError(f"cannot use http.tls_certificate and its key: {error}") from None
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._server.run, args=([listener],), name="http", daemon=True
        )

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = True
        self._thread.join()
