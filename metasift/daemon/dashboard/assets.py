"""Serves the files of static/ from memory. They hold no data, so they need no token."""

import hashlib
from pathlib import Path

from starlette.responses import Response

from metasift.daemon.route import Call, RefusalError, Route

STATIC = Path(__file__).parent / "static"
TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types drawing"
    ),
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Assets:
    def __init__(self) -> None:
        self._files = {
            path.relative_to(STATIC).as_posix(): (path.read_bytes(), TYPES[path.suffix])
            for path in STATIC.rglob("*")
            if path.suffix in TYPES
        }

    def routes(self) -> list[Route]:
        return [
            Route("GET", "/", "public", "The dashboard", self._serve, str, media_type="text/html"),
            Route(
                *("GET", "/static/{name:path}", "public", "A script or style of the dashboard"),
                handler=self._serve,
                reply=str,
                media_type="text/javascript",
                refusals={404: "There is no such file"},
            ),
        ]

    async def _serve(self, call: Call) -> Response:
        found = self._files.get(call.params.get("name", "index.html"))
        if found is None:
            raise RefusalError(404, "the dashboard has no such file")
        content, media_type = found
        tag = f'"{hashlib.blake2b(content, digest_size=12).hexdigest()}"'
        headers = HEADERS | {"ETag": tag}
        if call.headers.get(b"if-none-match") == tag.encode():
            return Response(None, 304, headers)
        return Response(content, 200, headers, media_type)
