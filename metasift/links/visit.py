"""A visit goes in, and links come out."""

from collections.abc import Sized
from typing import Literal, TypeAlias

import msgspec

from metasift.errors import InputError

MOST_CANDIDATES = 512

LeftOut: TypeAlias = Literal[
    "asset", "error", "redirect", "not a GET", "robot", "reload", "private"
]


class Visit(msgspec.Struct, gc=False):
    """One page seen in one session.

    `fields` may describe the page, the visitor or their goal: the model finds out which. `ts` is
    in seconds since 1970, UTC. A visit with an `id` is stored once however often it is sent.
    One that is not `vouched` for, such as a browser's, may name a page that does not exist.
    """

    session: str
    page: str
    fields: dict[str, str] = {}
    ts: float | None = None
    id: str = ""
    vouched: bool = True


class Link(msgspec.Struct, gc=False):
    """`probability` is that of a click on this page, given a click on one of those considered."""

    page: str
    probability: float


def check_candidates(candidates: Sized) -> None:
    if len(candidates) > MOST_CANDIDATES:
        raise InputError(f"there are more than {MOST_CANDIDATES} candidates")
