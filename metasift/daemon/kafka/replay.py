"""A second try for a dead letter that came from Kafka. It needs no broker."""

from metasift.daemon.kafka import originals
from metasift.daemon.kafka.decide import Stretch, decide
from metasift.daemon.kafka.learn import Lesson
from metasift.engine.sifter import Sifter
from metasift.messages.types import Outcome, Receipt, Rejected
from metasift.storage.dead_letters import DeadLetter


def replay(sifter: Sifter, letter: DeadLetter) -> Outcome:
    """Read the letter as its record's value. A decision joins the outbox."""
    record = originals.rejected(sifter.store, letter.origin)
    if record is None:
        return sifter.process([Rejected(letter.reason, letter.raw, letter.origin)])[0]
    record.value = letter.raw
    if record.role == "message":
        return decide(sifter, [Stretch([record])])[0]
    outcomes = Lesson(sifter, precedent_topic_id="").learn([record])
    return outcomes[0] if outcomes else Receipt(record.place, None, "unchanged")
