"""The text behind the hashes of the names and values that the models use."""

import numpy as np
from numpy.typing import NDArray

from metasift.messages.attributes import entries, spelling
from metasift.metanet.tape import Tape

LONGEST = 80


class Spellings:
    """The window holds only hashes, so a text is picked up from the next message that has it."""

    def __init__(self, texts: dict[int, str] | None = None) -> None:
        self.texts = texts or {}
        self._wanted: set[int] = set()

    def want(self, values: NDArray[np.uint64]) -> None:
        self._wanted = set(values[values != 0].tolist()) - self.texts.keys()

    def keep(self, names: NDArray[np.uint64], values: NDArray[np.uint64]) -> None:
        """Forget all but these."""
        used = {*names.tolist(), *values.ravel().tolist()}
        self.texts = {number: text for number, text in self.texts.items() if number in used}
        self.want(values)

    def gather(self, names: NDArray[np.uint64], tape: Tape) -> None:
        attributes = tape.features.attributes
        new_names = set(names[names != 0].tolist()) - self.texts.keys()
        for side, hashes, wanted in (
            (0, attributes.names, new_names),
            (1, attributes.values, self._wanted),
        ):
            listed = hashes.tolist() if wanted else []
            for number in wanted.intersection(listed):
                entry = listed.index(number)
                row = int(np.searchsorted(attributes.starts, entry, "right")) - 1
                pair = entries(tape.messages[row].attributes)[entry - attributes.starts[row]]
                self.texts[number] = spelling(pair[side])[:LONGEST]
                wanted.remove(number)

    def value(self, state: str) -> str:
        """The value behind a category's state."""
        return self.texts.get(int(state), "(not seen lately)") if state.isdecimal() else state
