"""The text that a reader sees of an HTML mail, and its links."""

import html
import re

HIDDEN = re.compile(r"<(script|style)\b.*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)", re.I | re.DOTALL)
TAG = re.compile(r"""<(?=[a-z/!?])/?(\w*+)(?:=\s*+"[^"<]*+"|=\s*+'[^'<]*+'|[^<>])*+>""", re.I)
LINK = re.compile(r"""\bhref\s*=\s*["']?(https?://[^\s"'<>]+)""", re.I)
CHARSET = re.compile(rb"""<meta\b[^<>]*charset\s*=\s*["']?([\w-]+)""", re.I)
WITHIN_WORDS = {"b", "i", "u", "em", "strong", "span", "font", "small", "big", "wbr"}


def declared_charset(data: bytes) -> str | None:
    return found[1].decode() if (found := CHARSET.search(data, 0, 4096)) else None


def visible_text(markup: str) -> str:
    return " ".join(html.unescape(TAG.sub(_in_place_of, HIDDEN.sub("", markup))).split())


def _in_place_of(tag: re.Match[str]) -> str:
    return "" if tag[1].lower() in WITHIN_WORDS else " ".join(["", *LINK.findall(tag[0]), ""])
