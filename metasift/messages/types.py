"""Events go into a Sifter, and one outcome comes back for each."""

from typing import Literal, TypeAlias

import msgspec

Scalar: TypeAlias = str | int | float | bool
Value: TypeAlias = Scalar | list[Scalar]

UNSURE = "unsure"
DEFERRED = "deferred"


class Message(msgspec.Struct, gc=False):
    """Something to classify. With a label it is decided first, then learned.

    Attributes are flat (nested names are joined with dots) and never null, NaN or empty text.
    `ts` is in seconds since 1970, UTC. An empty `id` is made up by the Sifter.
    """

    id: str
    text: str = ""
    attributes: dict[str, Value] = {}
    ts: float | None = None
    label: str | None = None


class Feedback(msgspec.Struct, gc=False):
    """The true label of a message. Another label corrects it, and None retracts it."""

    id: str
    label: str | None


class Precedent(msgspec.Struct, gc=False):
    """A labelled message as replicas and exports pass it on: learned, but not decided again.

    `message.label` is None when the label was retracted. `trace` is the evidence behind the
    original decision, if there was one.
    """

    message: Message
    trace: bytes = b""

    @property
    def id(self) -> str:
        return self.message.id


class Rejected(msgspec.Struct, gc=False):
    """A record that cannot be used. As an event or an outcome, it is kept as a dead letter.

    `conflict` marks a known id that came with different content.
    """

    reason: str
    raw: bytes = b""
    origin: str = ""
    id: str | None = None
    conflict: bool = False


class Decision(msgspec.Struct, gc=False, omit_defaults=True):
    """The best label for a message, its calibrated probability, and where the message goes."""

    id: str
    label: str | None
    confidence: float
    route: str
    review: bool
    candidates: list[str] | None = None


def as_released(decision: Decision) -> Decision:
    """A deferred decision with the route that it was held back from."""
    route = decision.label if decision.candidates is None else None
    return msgspec.structs.replace(decision, route=route or UNSURE)


class Receipt(msgspec.Struct, gc=False):
    """What became of feedback. A `waiting` label is kept until its message comes."""

    id: str
    label: str | None
    status: Literal["learned", "corrected", "retracted", "unchanged", "waiting"]


Event: TypeAlias = Message | Feedback | Precedent | Rejected
Outcome: TypeAlias = Decision | Receipt | Rejected
