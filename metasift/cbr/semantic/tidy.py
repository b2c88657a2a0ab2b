"""Strips from a text what would use up the model's tokens and tell it little."""

import html
import re
from collections.abc import Callable

SHORTENINGS: tuple[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]], ...] = (
    (re.compile(r"<!--.*?(?:-->|$)|</?[a-zA-Z][^<>]*>", re.DOTALL), " "),
    (re.compile(r"&#?\w{2,6};"), lambda entity: html.unescape(entity[0])),
    (re.compile(r"https?://\S*|www\.\S+"), " http "),
    (re.compile(r"(?<!\w)@\w+"), "@"),
    (re.compile(r"([^\w\s]|_)\1+"), r"\1"),
    (re.compile(r"(\d{4})\d+"), r"\1"),
    (re.compile(r"[#>*`|]"), " "),
)


def tidy(text: str) -> str:
    """Drops tags, and shortens links, mentions, long numbers and runs of one mark."""
    short = text
    for pattern, replacement in SHORTENINGS:
        short = pattern.sub(replacement, short)
    return " ".join(short.split()) or text
