"""Finding a message by its id, without paying for a unique index on random keys.

`decisions.id_key` holds the id's CRC-32 in its low half and an era (a stretch of `seq`) in its
high half, so new index entries lie together and a commit rewrites few pages. A lookup tries each
era, newest first. Rows that outlive the retention period move to era 0, which keeps eras few.
"""

from collections.abc import Iterable
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from metasift.storage.store import Store

ERA_BITS = 15
HASH_MASK = 2**32 - 1

FIND = """
WITH RECURSIVE eras(era) AS (
    SELECT max(id_key) >> 32 FROM decisions
    UNION ALL
    SELECT (SELECT max(id_key) >> 32 FROM decisions WHERE id_key < era << 32)
    FROM eras WHERE era > 0
)
SELECT (SELECT max(seq) FROM decisions WHERE id_key = (era << 32) | ?1 AND id = ?2) AS found
FROM eras WHERE found IS NOT NULL LIMIT 1
"""


def hashes(ids: Iterable[str]) -> NDArray[np.int64]:
    return np.fromiter(map(crc32, map(str.encode, ids)), np.int64)


def keys(seqs: NDArray[np.int64], id_hashes: NDArray[np.int64]) -> NDArray[np.int64]:
    return (((seqs >> ERA_BITS) + 1) << 32) | id_hashes


def find(store: Store, id_: str) -> int | None:
    """The `seq` of the message with this id."""
    row = store.execute(FIND, (crc32(id_.encode()), id_)).fetchone()
    return None if row is None else int(row[0])
