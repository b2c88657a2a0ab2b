"""Serves the dashboard's page from memory. It holds no data, so it needs no token."""

import hashlib

from starlette.responses import Response

from metasift.daemon.dashboard.sources import STATIC, script, styles
from metasift.daemon.route import Call, Route

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types drawing"
    ),
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def routes() -> list[Route]:
    return [
        _file("/", "The dashboard", "text/html", (STATIC / "index.html").read_bytes()),
        _file("/dashboard.js", "Its script", "text/javascript", script("main.js").encode()),
        _file("/dashboard.css", "Its styles", "text/css", styles().encode()),
        _file("/icon.svg", "Its icon", "image/svg+xml", (STATIC / "icon.svg").read_bytes()),
    ]


def _file(path: str, summary: str, media_type: str, content: bytes) -> Route:
    tag = f'"{hashlib.blake2b(content, digest_size=12).hexdigest()}"'
    headers = HEADERS | {"ETag": tag}

    async def serve(call: Call) -> Response:
        if call.headers.get(b"if-none-match") == tag.encode():
            return Response(None, 304, headers)
        return Response(content, 200, headers, media_type)

    return Route("GET", path, "public", summary, serve, str, media_type=media_type)
