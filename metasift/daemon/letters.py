"""Replaying a dead letter, for the command and for the HTTP API."""

from metasift.engine.sifter import Sifter
from metasift.errors import InputError
from metasift.messages.types import Event, Feedback, Message, Outcome, Rejected
from metasift.storage import dead_letters
from metasift.storage.dead_letters import DeadLetter


def replay(sifter: Sifter, letter: DeadLetter, mended: str | None, learn: bool | None) -> Outcome:
    """Process the letter, or `mended` in its place, and remove it.

    Its sender may have had no right to give labels, so one that has a label needs `learn` to be
    True or False. InputError leaves the letter as it was. A Rejected is kept under a new number.
    """
    if letter.origin.startswith("visit:"):
        raise InputError("this is a visit, not a message; it can only be discarded")
    raw = letter.raw if mended is None else mended.encode(errors="replace")
    with sifter.transaction():
        if letter.origin.startswith("kafka:"):
            from metasift.daemon.kafka import replay as kafka

            outcome = kafka.replay(sifter, letter._replace(raw=raw))
        else:
            (outcome,) = sifter.process([_event(sifter, raw, learn)], letter.origin)
        dead_letters.remove(sifter.store, letter.number)
    return outcome


def _event(sifter: Sifter, raw: bytes, learn: bool | None) -> Event:
    event = sifter.parser.event(sifter.parser.decode(raw))
    if isinstance(event, Rejected):
        raise InputError(event.reason)
    if isinstance(event, Feedback) and not learn:
        raise InputError("this is feedback, which is replayed only to learn it")
    if isinstance(event, Message) and event.label is not None and not learn:
        if learn is None:
            raise InputError("this message has a label; say whether to learn it")
        event.label = None
    return event
