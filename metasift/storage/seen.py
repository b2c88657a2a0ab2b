"""A Bloom filter over stored ids, so that a new id costs no query."""

import numpy as np
from numpy.typing import NDArray

from metasift.jit import kernel, prefetch
from metasift.storage import ids
from metasift.storage.store import Store

WORDS = 2**21  # 16 MB: about 1% of new ids are looked up in vain when ten million are stored


class SeenIds:
    def __init__(self, store: Store) -> None:
        self._words = np.zeros(WORDS, np.int64)
        for hashes in ids.all_hashes(store):
            self.add(hashes)
        self.add(ids.hashes(id_ for (id_,) in store.execute("SELECT id FROM waiting_labels")))

    def add(self, hashes: NDArray[np.int64]) -> None:
        _probe(self._words, hashes, True)

    def maybe(self, hashes: NDArray[np.int64]) -> list[int]:
        """The indices of the hashes that may have been added."""
        found: list[int] = _probe(self._words, hashes, False).nonzero()[0].tolist()
        return found


@kernel
def _probe(words: NDArray[np.int64], hashes: NDArray[np.int64], add: bool) -> NDArray[np.bool_]:
    """Test, and perhaps set, four bits of one word for each hash."""
    present = np.empty(len(hashes), np.bool_)
    for i in range(len(hashes)):
        prefetch(words, hashes[min(i + 16, len(hashes) - 1)] & (len(words) - 1))
        word = hashes[i] & (len(words) - 1)
        mixed = hashes[i] * 0x2545F4914F6CDD1D
        bits = 0
        for shift in (40, 46, 52, 58):
            bits |= 1 << ((mixed >> shift) & 63)
        present[i] = words[word] & bits == bits
        if add:
            words[word] |= bits
    return present
