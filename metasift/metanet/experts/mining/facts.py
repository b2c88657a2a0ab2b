"""The tests worth trying on a set of messages, and which messages pass them."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from metasift.messages.attributes import entries, spelling
from metasift.messages.types import Message, Scalar
from metasift.messages.unicode import normalize
from metasift.messages.words import split_words
from metasift.metanet.experts.conditions import (
    And,
    Compare,
    Condition,
    Contains,
    Key,
    OneOf,
    fold,
    key,
    number,
    tests_of,
)
from metasift.metanet.experts.matcher import Matcher

MOST_WORDS, MOST_VALUES, MOST_TESTS = 1500, 50, 6000
UNWRITABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\u200b\u200e\u200f]|^\\s*$")


def columns(messages: Sequence[Message]) -> dict[str, list[Scalar]]:
    """All the values of each attribute."""
    found: dict[str, list[Scalar]] = defaultdict(list)
    for message in messages:
        for name, value in entries(message.attributes):
            found[name].append(value)
    return {name: values for name, values in found.items() if not UNWRITABLE.search(name)}


def numbers_of(values: list[Scalar]) -> list[float]:
    """The values as numbers if the column is one of more than two amounts, else nothing."""
    amounts = {value: number(value) for value in set(values) if not isinstance(key(value), str)}
    numbers = [amounts[value] for value in values if value in amounts]
    numbers = [each for each in numbers if np.isfinite(each)]
    return numbers if len(amounts) > 2 and len(numbers) >= 0.9 * len(values) else []


def cuts(numbers: Sequence[float], bins: int) -> list[float]:
    """Round numbers that part the values into about equally full bins; none equals a value."""
    values, counts = np.unique(numbers, return_counts=True)
    places = np.searchsorted(counts.cumsum(), np.arange(1, bins) * len(numbers) / bins)
    found = []
    for at in np.unique(np.minimum(places, len(values) - 2)) if len(values) > 1 else ():
        low, high = float(values[at]), float(values[at + 1])
        rounded = (float(f"{low / 2 + high / 2:.{digits}g}") for digits in range(1, 18))
        found.append(next((cut for cut in rounded if low < cut < high), high))
    return found


def common_values(values: list[Scalar], least: int) -> list[str]:
    spellings: dict[Key, str] = {}
    counts: Counter[Key] = Counter()
    for value, count in Counter(map(spelling, values)).items():
        if len(value) <= 200 and not UNWRITABLE.search(value):
            spellings.setdefault(key(value), value.strip())
            counts[key(value)] += count
    return [spellings[value] for value, count in counts.most_common(MOST_VALUES) if count >= least]


def common_words(messages: Sequence[Message], least: int) -> list[Condition]:
    """A test for each of the words that most texts hold, leaving out plain punctuation."""
    texts = [normalize(message.text[:2000]) for message in messages]
    words = split_words(texts)
    _, firsts, which = np.unique(words.hashes, return_index=True, return_inverse=True)
    rows = np.arange(len(texts)).repeat(np.diff(words.starts))
    counts = np.bincount(np.unique(which * len(texts) + rows) // len(texts))
    chosen = np.argsort(-counts, kind="stable")[:MOST_WORDS]
    joined = "".join(texts)
    spelled = [
        joined[words.begins[at] : words.ends[at]] for at in firsts[chosen[counts[chosen] >= least]]
    ]
    return [Contains("text", word.lower()) for word in spelled if word not in ".,;:'’\"“”()-"]


def facts(messages: Sequence[Message], least: int, *, intervals: bool = False) -> list[Condition]:
    """Values, words and thresholds (or else `intervals`) that at least `least` messages have."""
    found: list[Condition] = []
    for name, values in columns(messages).items():
        if not (numbers := numbers_of(values)):
            found += [OneOf(name, (value,)) for value in common_values(values, least)]
        elif intervals:
            ends = pairwise([-np.inf, *cuts(numbers, 6), np.inf])
            found += [And((Compare(name, ">=", a), Compare(name, "<", b))) for a, b in ends]
        else:
            found += [Compare(name, ">=", cut) for cut in cuts(numbers, 32)]
    return [*common_words(messages, least), *found][:MOST_TESTS]


def cut_tests(conditions: Sequence[Condition], sample: Sequence[Message]) -> list[Condition]:
    """Further places where the sample lets a tree cut the numbers that the conditions compare."""
    tests = (test for condition in conditions for test in tests_of(condition))
    compared = {fold(test.field) for test in tests if isinstance(test, Compare)}
    found: list[Condition] = []
    for name, values in columns(sample).items():
        if fold(name) in compared and (numbers := numbers_of(values)):
            ends = [min(numbers), *cuts(numbers, 8)]
            found += [Compare(name, ">=", cut) for cut in ends[1:]]
            found.append(And((Compare(name, ">=", ends[0]), Compare(name, "<=", max(numbers)))))
    return found


def passing(tests: Sequence[Condition], messages: Sequence[Message]) -> sparse.csr_array:
    """(messages, tests), with 1 where the message passes."""
    matcher = Matcher(tests)
    blocks = [
        sparse.csr_array(matcher.matches(messages[start : start + 2048]).T, dtype=np.float32)
        for start in range(0, len(messages), 2048)
    ]
    return sparse.vstack(blocks, format="csr")
