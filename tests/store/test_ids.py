from zlib import crc32

import numpy as np

from metasift.storage import ids
from metasift.storage.store import Store


def stored(store, named):
    insert = (
        "INSERT INTO decisions VALUES (?, ?, 0, NULL, '', '{}', NULL, 0, NULL, 0, NULL, 1, x'')"
    )
    store.connection.executemany(insert, named.items())
    ids.add(store, np.array(list(named)), ids.hashes(named.values()))


def test_ids_are_found_in_every_era_and_the_latest_wins():
    named = {seq: f"m{seq}" for seq in range(1, 200_000, 37)}
    with Store(None) as store:
        for start in range(0, len(named), 1000):
            stored(store, dict(list(named.items())[start : start + 1000]))
        assert all(ids.find(store, id_) == seq for seq, id_ in named.items())
        assert ids.find(store, "m2") is None
        stored(store, {300_000: "m1", 300_001: "plumless", 300_002: "m1", 400_000: "buckeroo"})
        assert [ids.find(store, id_) for id_ in ("m1", "plumless")] == [300_002, 300_001]
        listed = set(np.concatenate(list(ids.all_hashes(store))).tolist())
        assert listed == {crc32(id_.encode()) for id_ in (*named.values(), "plumless")}


def test_ids_that_come_one_by_one_are_found_before_and_after_they_are_filed():
    with Store(None) as store:
        for seq in range(1, 101):
            stored(store, {seq * 1000: f"m{seq % 40}"})
            latest = {f"m{each % 40}": each * 1000 for each in range(1, seq + 1)}
            assert ids.find_all(store, [*latest, "other"]) == latest
        assert len(np.concatenate(list(ids.all_hashes(store)))) == 100
        assert store.execute("SELECT count(*) FROM new_ids").fetchone()[0] <= ids.MOST_BATCHES
