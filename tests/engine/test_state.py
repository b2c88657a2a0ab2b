import hashlib
import random
import shutil
import sqlite3
import stat

import pytest

from metasift import Decision, Sifter
from metasift.errors import NotFoundError, StoreError
from metasift.storage import ids
from metasift.storage.store import Store
from tests.streams import tickets, with_late_labels

OPTIONS = {"capacity": ["billing=20/100s"], "review_budget": 0.1, "min_confidence": 0.7}


@pytest.fixture(scope="module")
def events():
    """Late, corrected and retracted labels, made-up ids, and a drop that starts a retraining."""
    records = tickets(900, noise=0.05) + tickets(700, seed=1, noise=0.6, prefix="n")
    timed = [record | {"ts": second} for second, record in enumerate(records)]
    stream, rng = with_late_labels(timed), random.Random(0)
    for label in ["outage", None, "new"] * 10:
        stream.insert(rng.randrange(len(stream)), {"id": f"m{rng.randrange(900)}", "label": label})
        stream.insert(rng.randrange(len(stream)), {"text": "no id", "ts": 0})
    return stream


@pytest.fixture(scope="module")
def unbroken(events):
    with Sifter(**OPTIONS) as sifter:
        outcomes = sifter.sift(events)
        assert sifter.status()["retrainings"]
        return outcomes


def test_batch_boundaries_do_not_matter(events, unbroken):
    rng, outcomes = random.Random(1), []
    with Sifter(**OPTIONS) as sifter:
        while len(outcomes) < len(events):
            outcomes += sifter.sift(events[len(outcomes) :][: rng.choice([1, 2, 7, 300])])
    assert outcomes == unbroken


def test_a_made_up_id_can_be_named_in_the_batch_that_makes_it():
    records = [{"text": "a", "label": "x"}, *({"text": f"b {n}", "n": n} for n in range(20))]
    with Sifter() as first, Sifter() as at_once:
        outcomes = first.sift(records)
        later = [{"id": outcomes[5].id, "label": "y"}, records[6] | {"id": outcomes[6].id}]
        outcomes += first.sift(later)
        assert at_once.sift(records + later) == outcomes
    assert len({decision.id for decision in outcomes[:21]}) == 21
    assert (outcomes[21].status, outcomes[22]) == ("learned", outcomes[6])


@pytest.mark.parametrize("crash", [False, True])
def test_a_restart_carries_on_with_the_same_decisions(tmp_path, events, unbroken, crash):
    outcomes = []
    for number, start in enumerate(range(0, len(events), 430)):
        here, following = tmp_path / str(number), tmp_path / str(number + 1)
        with Sifter(here, **OPTIONS) as sifter:
            outcomes += sifter.sift(events[start : start + 430])
            if crash:
                shutil.copytree(here, following)
        if not crash:
            here.rename(following)
    assert outcomes == unbroken


def test_a_failed_transaction_takes_the_model_back(tmp_path, events, unbroken):
    with Sifter(tmp_path, **OPTIONS) as sifter:
        outcomes = sifter.sift(events[:500])
        with pytest.raises(ZeroDivisionError), sifter.transaction():
            sifter.sift(tickets(300, prefix="lost", relabel={"billing": "outage"}))
            raise ZeroDivisionError
        assert outcomes + sifter.sift(events[500:]) == unbroken
        with pytest.raises(NotFoundError):
            sifter.explain("lost0")


@pytest.mark.parametrize("start", [0, 2**31 - 20_000])
def test_ids_are_found_in_every_era_and_after_retention(tmp_path, start):
    """The later start makes the numbers of the eras wrap round."""
    known = {}
    for era in range(4):
        with Store(tmp_path) as store:  # moves the stream's position on
            position = start + era * 30_000
            store.execute("REPLACE INTO snapshots VALUES ('skip', ?, 0, '')", (position,))
            store.execute("UPDATE retention SET swept = max(swept, ?)", (start,))
        with Sifter(tmp_path, retention={"decisions": 40_000}) as sifter:
            records = tickets(20, prefix=f"e{era}-")
            known |= {d.id: (r, d) for r, d in zip(records, sifter.sift(records), strict=True)}
            assert sifter.sift([r for r, _ in known.values()]) == [d for _, d in known.values()]
            retired = sifter.store.execute("SELECT count(*) FROM old_ids").fetchone()
    assert retired == (40,)


def test_ids_with_one_checksum_stay_apart():
    assert ids.hashes(["plumless"]) == ids.hashes(["buckeroo"])
    with Sifter() as sifter:
        sifter.sift({"id": "plumless", "text": "a"})
        assert isinstance(sifter.sift({"id": "buckeroo", "text": "b"}), Decision)
        assert sifter.explain("plumless")["message"]["text"] == "a"


def test_a_second_writer_is_refused_but_a_reader_is_not(tmp_path):
    with Sifter(tmp_path) as sifter:
        sifter.sift(tickets(30))
        with pytest.raises(StoreError, match="in use by another metasift process"):
            Sifter(tmp_path)
        with Sifter(tmp_path, read_only=True) as reader:
            assert reader.explain("m29") == sifter.explain("m29")


def test_the_store_is_private(tmp_path):
    with Sifter(tmp_path / "s") as sifter:
        sifter.sift(tickets(3))
        paths = [tmp_path / "s", *(tmp_path / "s").iterdir()]
        assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}


@pytest.mark.parametrize(
    "change",
    [
        "PRAGMA user_version = 999",
        "INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('metasift', '999_future')",
    ],
)
def test_a_newer_store_is_refused_untouched(tmp_path, change):
    Sifter(tmp_path).close()
    file = tmp_path / "metasift.db"
    connection = sqlite3.connect(file, isolation_level=None)
    connection.execute(change)
    connection.close()
    before = hashlib.sha256(file.read_bytes()).digest()
    with pytest.raises(StoreError, match="newer release"):
        Sifter(tmp_path)
    assert hashlib.sha256(file.read_bytes()).digest() == before


def test_a_slow_reader_blocks_nothing_and_the_log_shrinks_after_it(tmp_path):
    log = tmp_path / "metasift.db-wal"
    with Sifter(tmp_path) as sifter, Store.reader(tmp_path) as reader:
        with reader.transaction():
            assert reader.execute("SELECT count(*) FROM decisions").fetchone() == (0,)
            for _ in range(20):
                sifter.sift([{"text": "long " * 2000}] * 20)
                sifter.maintain()
                sifter.maintain()
            assert log.stat().st_size > 4_000_000
        sifter.maintain()
        assert log.stat().st_size == 0
