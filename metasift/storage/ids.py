"""Finding a message by its id, without paying for an index on random text.

A row of `id_buckets` holds the ids of one era (a stretch of 2^15 positions) whose CRC-32 starts
with one byte. Each is ten hex digits: the rest of the CRC, and its position within the era. Even
a small batch would rewrite all of an era's rows, so ids gather in `new_ids` first. A lookup tries
those, and then each era, newest first. Messages that outlive the retention period move to
`old_ids`, which keeps the eras few.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from metasift.storage.store import Store

ERA_BITS, BUCKET_BITS = 15, 8
WITHIN = 2**ERA_BITS - 1
REST_BITS = 32 - BUCKET_BITS
MEMBER = 5  # bytes
MOST_NEW, MOST_BATCHES = 4096, 32  # ids, roughly, and rows in `new_ids`
HASH, SEQ = np.dtype("<u4"), np.dtype("<i8")

ADD = """INSERT INTO id_buckets VALUES (?, ?)
         ON CONFLICT DO UPDATE SET members = members || excluded.members"""
BUCKETS = f"""
WITH RECURSIVE eras(era) AS (
    SELECT max(bucket) >> {BUCKET_BITS} FROM id_buckets
    UNION ALL
    SELECT era - 1 FROM eras WHERE era > (SELECT swept >> {ERA_BITS} FROM retention)
)
SELECT era, members FROM eras CROSS JOIN id_buckets ON bucket = (era << {BUCKET_BITS}) + ?1
WHERE era < ?3 AND instr(CAST(members AS BLOB), CAST(?2 AS BLOB)) LIMIT 1
"""
IS_AT = "SELECT 1 FROM decisions WHERE seq = ? AND id = ?"
OLD = "SELECT max(seq) FROM old_ids CROSS JOIN decisions USING (seq) WHERE hash = ? AND id = ?"


def hashes(ids: Iterable[str]) -> NDArray[np.int64]:
    return np.fromiter(map(crc32, map(str.encode, ids)), np.int64)


def find(store: Store, id_: str) -> int | None:
    """The `seq` of the latest message with this id."""
    return find_all(store, [id_]).get(id_)


def find_all(store: Store, ids: Iterable[str]) -> dict[str, int]:
    """The same for each of these that is stored."""
    found, (new_hashes, new_seqs) = {}, _new(store)
    for id_ in ids:
        code = crc32(id_.encode())
        new = sorted(new_seqs[new_hashes == code].tolist(), reverse=True)
        for seq in chain(new, _candidates(store, code)):
            if store.execute(IS_AT, (seq, id_)).fetchone():
                break
        else:
            (seq,) = store.execute(OLD, (code, id_)).fetchone()
        if seq is not None:
            found[id_] = seq
    return found


def _new(store: Store) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    rows = store.execute("SELECT hashes, seqs FROM new_ids").fetchall()
    codes, seqs = (b"".join([row[column] for row in rows]) for column in (0, 1))
    return np.frombuffer(codes, HASH), np.frombuffer(seqs, SEQ)


def _candidates(store: Store, code: int) -> Iterator[int]:
    """Positions that may hold an id with this CRC, newest first."""
    bucket, rest, era = code >> REST_BITS, f"{code % 2**REST_BITS:06x}", 2**62
    while row := store.execute(BUCKETS, (bucket, rest, era)).fetchone():
        era, members = row
        at, found = -1, []
        while (at := members.find(rest, at + 1)) >= 0:
            if at % (2 * MEMBER) == 0:
                found.append((era << ERA_BITS) + int(members[at + len(rest) : at + 2 * MEMBER], 16))
        yield from sorted(found, reverse=True)


def add(store: Store, seqs: NDArray[np.int64], id_hashes: NDArray[np.int64]) -> None:
    if len(seqs) < MOST_NEW:
        row = id_hashes.astype(HASH).tobytes(), seqs.astype(SEQ).tobytes()
        batches = store.execute("INSERT INTO new_ids VALUES (?, ?)", row).lastrowid or 0
        if batches < MOST_BATCHES and batches * len(seqs) < MOST_NEW:
            return
        seqs, id_hashes = seqs[:0], id_hashes[:0]
    new_hashes, new_seqs = _new(store)
    store.execute("DELETE FROM new_ids")  # and its rows are numbered from 1 again
    _file(store, np.concatenate((new_seqs, seqs)), np.concatenate((new_hashes, id_hashes)))


def _file(store: Store, seqs: NDArray[np.int64], id_hashes: NDArray[np.int64]) -> None:
    first = int(seqs.min()) >> ERA_BITS
    keys = (seqs >> ERA_BITS) - first << 48 | id_hashes << 16 | seqs & WITHIN
    keys.sort()
    members = keys.astype(">i8").view(np.uint8).reshape(-1, 8)[:, -MEMBER:].tobytes().hex()
    buckets = keys >> 8 * MEMBER
    starts = [0, *((buckets[1:] != buckets[:-1]).nonzero()[0] + 1).tolist()]
    spans = pairwise(2 * MEMBER * start for start in (*starts, len(keys)))
    numbers = (buckets[starts] + (first << BUCKET_BITS)).tolist()
    rows = zip(numbers, (members[begin:end] for begin, end in spans), strict=True)
    store.connection.executemany(ADD, rows)


def retire(store: Store, positions: range) -> None:
    """Move what is left of these positions, the oldest in `id_buckets`, to `old_ids`."""
    query = "SELECT id, seq FROM decisions WHERE seq >= ? AND seq < ?"
    left = store.execute(query, (positions.start, positions.stop)).fetchall()
    rows = [(crc32(id_.encode()), seq) for id_, seq in left]
    store.connection.executemany("INSERT INTO old_ids VALUES (?, ?)", rows)
    kept = positions[-1] >> ERA_BITS << BUCKET_BITS
    store.execute("DELETE FROM id_buckets WHERE bucket < ?", (kept,))


def all_hashes(store: Store) -> Iterator[NDArray[np.int64]]:
    """Many at a time, by way of one text, which is far quicker than a row at a time."""
    yield _new(store)[0].astype(np.int64)
    cursor = store.execute(f"SELECT bucket % {2**BUCKET_BITS}, members FROM id_buckets")
    while rows := cursor.fetchmany(512):
        buckets, members = zip(*rows, strict=True)
        packed = np.frombuffer(bytes.fromhex("".join(members)), np.uint8).reshape(-1, MEMBER)
        sizes = [len(each) // (2 * MEMBER) for each in members]
        yield np.repeat(buckets, sizes) << REST_BITS | packed[:, :3] @ np.array([2**16, 2**8, 1])
    page = """SELECT group_concat(hash) FROM
              (SELECT hash FROM old_ids WHERE hash > ? ORDER BY 1 LIMIT 65536)"""
    last = -1
    while listed := store.execute(page, (last,)).fetchone()[0]:
        values = np.fromstring(listed, np.int64, sep=",")
        last = int(values.max())
        yield values
