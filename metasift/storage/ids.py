"""Finding a message by its id, without paying for an index on random text.

A key of the table `ids` holds an era (a stretch of 2^15 positions), the id's CRC-32 and the
position within the era. New keys therefore lie together, and a commit rewrites few pages. A lookup
tries each era, newest first. Messages that outlive the retention period move to `old_ids`, which
keeps the eras few.
"""

from collections.abc import Iterable, Iterator
from zlib import crc32

import msgspec
import numpy as np
from numpy.typing import NDArray

from metasift.storage.store import Store

ERA_BITS = 15
WITHIN = 2**ERA_BITS - 1
ERA_SHIFT = 32 + ERA_BITS
ERAS = 2 ** (63 - ERA_SHIFT) - 1  # numbers wrap round, long after retention has freed them

FIND = f"""
WITH RECURSIVE eras(era) AS (
    SELECT max(seq) >> {ERA_BITS} FROM decisions
    UNION ALL
    SELECT era - 1 FROM eras WHERE era > (SELECT swept >> {ERA_BITS} FROM retention)
)
SELECT (
    SELECT max(seq) FROM ids CROSS JOIN decisions ON seq = (era << {ERA_BITS}) + (key & {WITHIN})
    WHERE key BETWEEN ((era & {ERAS}) << {ERA_SHIFT}) + (?1 << {ERA_BITS})
                  AND ((era & {ERAS}) << {ERA_SHIFT}) + (?1 << {ERA_BITS}) + {WITHIN} AND id = ?2
) AS found FROM eras WHERE found NOT NULL
UNION ALL
SELECT max(seq) FROM old_ids CROSS JOIN decisions USING (seq) WHERE hash = ?1 AND id = ?2
LIMIT 1
"""


def hashes(ids: Iterable[str]) -> NDArray[np.int64]:
    return np.fromiter(map(crc32, map(str.encode, ids)), np.int64)


def find(store: Store, id_: str) -> int | None:
    """The `seq` of the message with this id."""
    seq: int | None = store.execute(FIND, (crc32(id_.encode()), id_)).fetchone()[0]
    return seq


def add(store: Store, seqs: NDArray[np.int64], id_hashes: NDArray[np.int64]) -> None:
    keys = (seqs >> ERA_BITS & ERAS) << ERA_SHIFT | id_hashes << ERA_BITS | seqs & WITHIN
    listed = msgspec.json.encode(np.sort(keys).tolist()).decode()
    store.execute("INSERT OR IGNORE INTO ids SELECT value FROM json_each(?)", (listed,))


def retire(store: Store, positions: range) -> None:
    """Move what is left of these positions, the oldest in `ids`, to `old_ids`."""
    query = "SELECT id, seq FROM decisions WHERE seq >= ? AND seq < ?"
    left = store.execute(query, (positions.start, positions.stop)).fetchall()
    rows = [(crc32(id_.encode()), seq) for id_, seq in left]
    store.connection.executemany("INSERT INTO old_ids VALUES (?, ?)", rows)
    for era in range(positions.start - 1 >> ERA_BITS, positions[-1] >> ERA_BITS):
        first = (era & ERAS) << ERA_SHIFT
        store.execute(
            "DELETE FROM ids WHERE key BETWEEN ? AND ?", (first, first + 2**ERA_SHIFT - 1)
        )


def all_hashes(store: Store) -> Iterator[NDArray[np.int64]]:
    """A page at a time, as one text, which is far quicker than a row at a time."""
    for table, column, shift in ("ids", "key", ERA_BITS), ("old_ids", "hash", 0):
        page = f"""SELECT group_concat({column}) FROM
                   (SELECT {column} FROM {table} WHERE {column} > ? ORDER BY 1 LIMIT 65536)"""
        last = -1
        while listed := store.execute(page, (last,)).fetchone()[0]:
            values = np.fromstring(listed, np.int64, sep=",")
            last = int(values.max())
            yield values >> shift & 0xFFFFFFFF
