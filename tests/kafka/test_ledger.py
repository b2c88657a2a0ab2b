import random
from contextlib import closing

from metasift.config.load import load_settings
from metasift.daemon.kafka.clients import Clients
from metasift.daemon.kafka.ledger import Ledger
from metasift.daemon.kafka.parcel import Parcel, Progress
from metasift.daemon.kafka.records import Record
from metasift.daemon.kafka.sender import Sender
from metasift.daemon.kafka.topics import Topics
from metasift.messages.types import Decision


def test_replicas_that_all_think_they_own_a_partition_still_agree(stream):
    """They cut batches differently, fall behind, and resume from any offset ever committed."""
    settings = load_settings(overrides=stream.settings(), environment={}).kafka
    rng = random.Random(1)
    with closing(Clients(settings)) as clients:
        topics = Topics(clients.admin(), settings, ())
        sender = Sender(clients.producer(), topics)
        ledger = Ledger(clients, sender, settings.ledger, topics[settings.ledger].id)
        commits = [Progress("input", 0, 0, "", 0)]
        places = dict.fromkeys("abc", commits[0])
        first, adopted = {}, 0
        for _ in range(80):
            replica = rng.choice("abc")
            place = rng.choice(commits[-6:]) if rng.random() < 0.3 else places[replica]
            offsets = range(place.offset, place.offset + rng.randint(1, 12))
            parcel = Parcel(
                records=[Record("message", "t", 0, n, 0, None, b"", []) for n in offsets],
                decisions=[Decision(f"m{n}", replica, 0.5, replica, False) for n in offsets],
                progress=Progress("input", 0, offsets.stop, place.ledger_id, place.since),
            )
            adopted += len(ledger.agree([parcel]))
            expected = [first.setdefault(n, replica) for n in offsets]
            assert [decision.label for decision in parcel.decisions] == expected
            places[replica] = parcel.progress
            commits.append(parcel.progress)
    assert adopted > 100
    assert set(first.values()) == set("abc")
