"""What a log line or a record becomes."""

from typing import Literal, TypeAlias

import msgspec

LeftOut: TypeAlias = Literal["asset", "error", "redirect", "not a GET", "robot", "reload"]


class Visit(msgspec.Struct, gc=False):
    """One page seen in one session.

    `fields` may describe the page, the visitor or their goal: the model finds out which. `ts` is
    in seconds since 1970, UTC. A visit with an `id` is stored once however often it is sent.
    """

    session: str
    page: str
    fields: dict[str, str] = {}
    ts: float | None = None
    id: str = ""
