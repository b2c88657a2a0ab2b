"""Finds the route that a method and a path ask for."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from metasift.daemon.route import RefusalError, Route

PARAMETER = re.compile(r"\{(\w+)(:path)?\}")


class Router:
    """Matches before percent-decoding, so that an id may hold any character."""

    def __init__(self, routes: Sequence[Route]) -> None:
        self._fixed: dict[tuple[str, str], Route] = {
            (route.method, route.path): route for route in routes if "{" not in route.path
        }
        self._patterns = [(_pattern(route.path), route) for route in routes]

    def find(self, method: str, raw_path: str) -> tuple[Route, dict[str, str]]:
        method = "GET" if method == "HEAD" else method
        if fixed := self._fixed.get((method, raw_path)):
            return fixed, {}
        allowed = []
        for pattern, route in self._patterns:
            if found := pattern.fullmatch(raw_path):
                if route.method == method:
                    return route, {name: unquote(text) for name, text in found.groupdict().items()}
                allowed.append(route.method)
        if allowed:
            methods = ", ".join(allowed)
            raise RefusalError(405, f"this path takes {methods}", {"Allow": methods})
        raise RefusalError(404, "no such path; /openapi.json lists them")


def _pattern(path: str) -> re.Pattern[str]:
    def group(parameter: re.Match[str]) -> str:
        return f"(?P<{parameter[1]}>{'.+' if parameter[2] else '[^/]+'})"

    return re.compile(PARAMETER.sub(group, path.replace(".", r"\.")))
