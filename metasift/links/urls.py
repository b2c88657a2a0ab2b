"""Pages from addresses, with nothing in them that could identify a visitor."""

import re
from collections.abc import Collection
from string import punctuation
from urllib.parse import quote, unquote

SITE = re.compile(r"(?:[a-z][a-z0-9+.-]*:)//(?:[^/?#]*@)?(?P<host>[^/?#]*)", re.I)
QUERY = re.compile(r"\?[^?\s=]+=")
PATH_END = re.compile(r"[?#]|;\w*(?:sessionid|sessid|sid)=|%3F[\w.-]+(?:=|%3D)", re.I)
ESCAPE = re.compile(r"%[\da-f]{2}", re.I)
ESCAPED_TEXT = re.compile(r"(?:%[89A-F][\dA-F]|%20)+")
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
EMAIL = re.compile(r"\w(?:@|%40)[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}(?![\w.-])", re.I)
SIGNED_TOKEN = re.compile(r"eyJ[\w-]{10,}\.[\w-]{10}")
SECRET_WORD = re.compile(
    r"(?<![a-z])(?:reset|passw|token|invit|verif|confirm|activat|unsubscribe|magic|o?auth(?!or)"
    r"|log-?in|sign-?in|session|secret|shared?/|unlock|recover)[^/]*/?",
    re.I,
)
# A long part of a path, in which digits and letters, or the two cases, keep changing places.
RANDOM = re.compile(r"(?:^|/)(?=[^/]{16})[^/]*?(?:\d[a-zA-Z]+\d|[a-z][A-Z]{2}|[A-Z][a-z][A-Z])")


def page_of(text: str, keep_query: Collection[str] = ()) -> str:
    """The path of an address. A name that is no address, such as a title, stays as it is."""
    if site := SITE.match(text):
        text = "/" + text[site.end() :].removeprefix("/")
    elif not text.startswith("/") and not QUERY.search(text):
        return text
    path = ESCAPE.sub(lambda found: found[0].upper(), PATH_END.split(text, maxsplit=1)[0])
    if path.startswith("/"):  # as a link, //name would lead to another site
        path = "/" + path.lstrip("/\\\t\r\n")
    pairs = text.partition("#")[0].partition("?")[2].split("&") if keep_query else ()
    kept = sorted(pair for pair in pairs if pair.partition("=")[0] in keep_query)
    return f"{path}?{'&'.join(kept)}" if kept else path


def forms_of(page: str) -> list[str]:
    """A path as given, as browsers send it (/caf%C3%A9), and as people write it (/café)."""
    if not page.startswith("/"):
        return [page]
    written = ESCAPED_TEXT.sub(lambda found: unquote(found[0]), page)
    return list(dict.fromkeys([page, quote(page, punctuation, errors="replace"), written]))


def is_asset(page: str) -> bool:
    return ASSET.search(page.partition("?")[0]) is not None


def is_private(page: str) -> bool:
    """Whether a name holds an email address or a key, as the link to reset a password does.

    A random name alone may as well be a product's, so it counts only after a word that tells.
    """
    word = SECRET_WORD.search(page)
    keyed = word and RANDOM.search(page[word.end() :])
    return bool(keyed or EMAIL.search(page) or SIGNED_TOKEN.search(page))


def host_of(address: str) -> str | None:
    site = SITE.match(address)
    return site["host"].lower().removeprefix("www.") if site else None
