"""Examples that were taught class by class, as folders and sorted exports are.

Learned in that order, they teach that the next label is always the last one. So when such
teaching ends, the model is learned anew with the examples mixed.
"""

import random
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from metasift.engine.segment import Segment
from metasift.storage import entries
from metasift.storage.entries import Change
from metasift.storage.store import Store

LEAST_RUN = 10  # examples in a row that count as teaching
SORTED_SHARE = 0.25  # of the changes of label from one example to the next that chance would give
AT_ONCE = 8


class Example(NamedTuple):
    seq: int
    at: float
    label: str


def stands_at(position: int) -> str:
    """The condition on `labels AS l` that it is its message's label at that position."""
    return f"""label NOT NULL AND seq =
        (SELECT max(seq) FROM labels WHERE decision = l.decision AND seq <= {position:d})"""


def sorted_examples(store: Store, until: int) -> list[Example]:
    """The standing labels that came with their messages, if they came sorted. Otherwise none."""
    query = f"""SELECT decision, at, label FROM labels AS l
                WHERE taught AND seq <= ? AND {stands_at(until)} ORDER BY seq"""
    examples = [Example(*row) for row in store.execute(query, (until,))]
    labels = [example.label for example in examples]
    by_chance = sum(count * (1 - count / len(labels)) for count in Counter(labels).values())
    return examples if sum(a != b for a, b in pairwise(labels)) < SORTED_SHARE * by_chance else []


def mixed(store: Store, examples: list[Example]) -> Iterator[Segment]:
    examples = random.Random(0).sample(examples, len(examples))
    for start in range(0, len(examples), AT_ONCE):
        few = examples[start : start + AT_ONCE]
        found = entries.by_seq(store, (example.seq for example in few))
        changes = [
            Change(seq, found[example.seq], example.at, example.label, None)
            for seq, example in enumerate(few, max(found) + 1)
        ]
        yield Segment.of([found[seq] for seq in sorted(found)], changes)
