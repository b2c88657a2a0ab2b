"""Pages from addresses, with nothing in them that could identify a visitor."""

import re
from collections.abc import Collection

SITE = re.compile(r"(?:[a-z][a-z0-9+.-]*:)//(?:[^/?#]*@)?(?P<host>[^/?#]*)", re.I)
QUERY = re.compile(r"\?[^?\s=]+=")
PATH_END = re.compile(r"[?#]|;jsessionid=", re.I)
ASSET = re.compile(
    r"\.(?:a?png|avif|bmp|gif|ico|jpe?g|svg|tiff?|webp|xbm|css|m?js|map|wasm|json|xml|rss|atom"
    r"|webmanifest|eot|otf|ttf|woff2?|au|avi|m3u8|m4[asv]|mov|mp[34g]|mpeg|ogg|swf|wav|webm)$"
    r"|^/(?:robots\.txt$|ads\.txt$|\.well-known/|_next/)",
    re.I,
)
CLIENT_ADDRESS = re.compile(
    r"(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?![\w.])"
    r"|(?<![\w:])(?:(?:[\da-f]{1,4}:){7}[\da-f]{1,4}|(?:[\da-f]{1,4}:){1,6}:[\da-f:]*|::1)(?!\w)",
    re.I,
)
QUERY_STRING = re.compile(r"\?[^\s\"]+|[^\s\"=]+=[^\s\"]*")


def page_of(text: str, keep_query: Collection[str] = ()) -> str:
    """The path of an address. A name that is no address, such as a title, stays as it is."""
    if site := SITE.match(text):
        text = "/" + text[site.end() :].removeprefix("/")
    elif not text.startswith("/") and not QUERY.search(text):
        return text
    path = PATH_END.split(text, maxsplit=1)[0]
    if path.startswith("/"):  # as a link, //name would lead to another site
        path = "/" + path.lstrip("/\\\t\r\n")
    pairs = text.partition("#")[0].partition("?")[2].split("&") if keep_query else ()
    kept = sorted(pair for pair in pairs if pair.partition("=")[0] in keep_query)
    return f"{path}?{'&'.join(kept)}" if kept else path


def is_asset(page: str) -> bool:
    return ASSET.search(page.partition("?")[0]) is not None


def host_of(address: str) -> str | None:
    site = SITE.match(address)
    return site["host"].lower().removeprefix("www.") if site else None


def redacted(raw: bytes) -> bytes:
    """A record that could not be read, less its addresses and query strings."""
    text = QUERY_STRING.sub("[query]", raw[:2000].decode(errors="replace"))
    return CLIENT_ADDRESS.sub("[address]", text).encode()
