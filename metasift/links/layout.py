"""Which field of a record plays which part, judged by the names that sites and servers use."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from metasift.config.settings import Settings

# Best first. Letter case and punctuation do not count; a nested name matches whole or by its end.
NAMES = {
    "page": "page pagepath pageurl pagelocation urlpath requesturi requestpath uri path url "
    "requesturl urloriginal csuristem clientrequesturi request",
    "session": "session sessionid sessionkey sid visitid",
    "visitor": "visitor visitorid userid anonymousid user",
    "client": "clientip remoteaddr remoteip remotehost clienthost clientaddr ip ipaddress cip "
    "client",
    "forwarded": "httpxforwardedfor xforwardedfor forwardedfor",
    "ts": "ts timestamp timeiso8601 timelocal datetime eventtime startutc time date",
    "agent": "useragent httpuseragent useragentoriginal requestuseragent csuseragent agent ua",
    "referrer": "referrer referer httpreferer httpreferrer requestreferer csreferer pagereferrer",
    "status": "status statuscode responsecode responsestatus downstreamstatus scstatus",
    "method": "method requestmethod httpmethod csmethod verb",
}
IN_LOGS_ONLY = ("client", "agent")  # in a site's own visits these may mean anything
PRIVATE = re.compile(
    r"(?:^|[^a-z])(?:ip|addr|forwarded|remote|query_?string|args|cookies?|authorization|password"
    r"|token|e?mail|headers|user_?agent|secret|api_?key|jwt|csrf|session_?(?:id|key))(?:$|[^a-z])"
)
CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# What a server's log says about the request and not about the visitor.
TECHNICAL = re.compile(
    r"byte|size|length|duration|time|latency|upstream|port$|proto|scheme|tls|ssl|trace|query"
    r"|request.?id|connection|^(?:level|logger|msg|message|host|client|user|request|ur[il]|path)$"
)

KEPT = 32  # fields of a record


class Layout(NamedTuple):
    """The name of the field in each part, or None."""

    page: str | None
    session: str | None
    visitor: str | None
    client: str | None
    forwarded: str | None
    ts: str | None
    agent: str | None
    referrer: str | None
    status: str | None
    method: str | None
    context: tuple[str, ...]  # of a visit that the site describes itself
    request_context: tuple[str, ...]  # of a line in a server's log


def spellings(settings: Settings) -> dict[str, list[str]]:
    """The names that each part may have under these settings."""
    links, ts = settings.links, settings.fields.ts
    chosen = {"page": links.page_field, "session": links.session_field, "ts": ts != "ts" and ts}
    return {
        part: [name] if (name := chosen.get(part)) else names.split()
        for part, names in NAMES.items()
    }


def layout_of(names: Sequence[str], settings: Settings) -> Layout:
    ignored = {*settings.fields.ignore, "", "id", "candidates"}
    inside = tuple(f"{name}." for name in settings.fields.ignore)
    names = [n for n in names if n.isprintable() and n not in ignored and not n.startswith(inside)]
    known: dict[str, str] = {}
    for name in sorted(names, key=lambda name: name.count(".")):
        known.setdefault(_folded(name), name)
        known.setdefault(_folded(name.rpartition(".")[2]), name)
    if not known.keys() & set(NAMES["status"].split()):
        known = {key: name for key, name in known.items() if key not in IN_LOGS_ONLY}
    parts = {
        part: next((known[key] for key in map(_folded, wanted) if key in known), None)
        for part, wanted in spellings(settings).items()
    }
    # A "status" or a "method" may as well be a customer's, so a visit keeps these as context.
    used = {name for part, name in parts.items() if part not in ("visitor", "status", "method")}
    longest = settings.limits.name_length
    context = tuple(
        name for name in names if name not in used and len(name) <= longest and not _private(name)
    )
    request_context = tuple(
        name
        for name in context
        if name not in (parts["status"], parts["method"])
        and not TECHNICAL.search(name.lower().rpartition(".")[2])
    )
    return Layout(**parts, context=context[:KEPT], request_context=request_context[:KEPT])


def _private(name: str) -> bool:
    return PRIVATE.search(CAMEL_HUMP.sub("_", name).lower()) is not None


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
