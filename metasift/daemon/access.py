"""Who may make a request: tokens, and without them the Host and Origin checks."""

import functools
import hmac
import ipaddress
import math
import re
import time
from collections.abc import Mapping

from metasift.config.http import Http
from metasift.daemon.route import RefusalError, Right, Route
from metasift.errors import SettingsError

RIGHTS: tuple[Right, ...] = ("send", "label", "read", "operate")
HOST = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<name>[^:]+))(?::\d+)?")
OTHER_SITES = (b"cross-site", b"same-site")
CHALLENGE = {"WWW-Authenticate": "Bearer"}

Headers = Mapping[bytes, bytes]


class Gate:
    def __init__(self, http: Http) -> None:
        self._tokens = {right: token.encode() for right, token in http.tokens().items()}
        self._buckets = {r: Bucket(http.rate) for r in (*RIGHTS, "public")} if http.rate else {}
        if not self._tokens and not is_loopback(http.host):
            raise SettingsError(
                f"other machines could reach {http.host!r}, so it needs a token: "
                "set METASIFT_HTTP_TOKEN, or one token for each right"
            )

    def admit(self, route: Route, headers: Headers) -> None:
        """Raise RefusalError unless a request with these headers may use the route now."""
        right = route.right
        if not self._tokens:
            _refuse_web_pages(route, headers)
        elif right != "public" and right not in (held := self.rights(headers)):
            if held:
                raise RefusalError(403, f"this token lacks the right to {right}")
            raise RefusalError(401, "send a valid token as 'Authorization: Bearer ...'", CHALLENGE)
        if self._buckets and route.does_work:
            self._buckets[right].take()

    def rights(self, headers: Headers) -> list[Right]:
        if not self._tokens:
            return list(RIGHTS)
        scheme, _, offered = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer":
            return []
        held = {
            right
            for right, token in self._tokens.items()
            if hmac.compare_digest(token, offered.strip())
        }
        return [right for right in RIGHTS if right in held or "all" in held]


class Bucket:
    """Lets `rate` requests a second through, in bursts of up to as many."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._level = 0.0
        self._at = -math.inf

    def take(self) -> None:
        now = time.monotonic()
        self._level = min(self._rate, self._level + (now - self._at) * self._rate)
        self._at = now
        if self._level < 1:
            raise RefusalError(429, f"over the limit of {self._rate} requests a second (http.rate)")
        self._level -= 1


def is_loopback(name: str) -> bool:
    try:
        return name.lower() == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


@functools.lru_cache(maxsize=16)
def _names_loopback(host: bytes) -> bool:
    parts = HOST.fullmatch(host.decode("latin-1"))
    return parts is not None and is_loopback(parts["ipv6"] or parts["name"])


def _refuse_web_pages(route: Route, headers: Headers) -> None:
    """A browser never adds a token by itself, so only a daemon without one needs this."""
    host = headers.get(b"host", b"localhost")
    if not _names_loopback(host):  # a name that its owner has pointed at 127.0.0.1
        raise RefusalError(403, "without a token, the Host must be localhost or a loopback address")
    origin = headers.get(b"origin")
    foreign = origin is not None and origin not in (b"http://" + host, b"https://" + host)
    # Images and scripts come without an Origin. A link to the dashboard's page is harmless.
    embedded = route.right != "public" and headers.get(b"sec-fetch-site") in OTHER_SITES
    if (foreign or embedded) and not route.cross_origin:
        raise RefusalError(403, "requests from other web pages are refused")
