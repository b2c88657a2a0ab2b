"""The hashed tokens that stand for a message."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inlined, lean_kernel, wide
from metasift.messages.attributes import Attributes, read_attributes
from metasift.messages.batch import Messages
from metasift.messages.hashing import GOLDEN, HALF, hash_spans, mix
from metasift.messages.types import Message
from metasift.messages.words import (
    CAPITAL,
    DIGIT,
    FOLDED,
    Words,
    character_traits,
    split_words,
    traits_of,
)

# A row's tokens come in this order of kinds.
ATTRIBUTE, NUMBER, SHAPE, WORD, LEAD, PAIR, GRAM = range(7)
KINDS = ("attribute", "number", "shape", "word", "lead", "pair", "gram")

# How many words of a text give each kind of token, and how many characters of a word give grams.
MOST_WORDS, MOST_PAIRS, LEAD_WORDS, GRAM_WORDS, GRAM_LETTERS = 600, 200, 6, 48, 16
TITLE_WORDS, SHORT_TEXT, SHAPES = 30, 18, 3
LINE_FEED, CARRIAGE_RETURN, SLASH, SPACE, ZERO = map(ord, "\n\r/ 0")
MOST_TOKENS = SHAPES + MOST_WORDS + TITLE_WORDS + MOST_PAIRS + GRAM_WORDS * GRAM_LETTERS
SEEN = 4096  # slots of the set that drops a row's repeated tokens; well above MOST_TOKENS


class Features(NamedTuple):
    """Row `i` has tokens starts[i] to starts[i + 1]. A repeated token is there once."""

    starts: NDArray[np.int64]
    tokens: NDArray[np.uint32]
    kinds: NDArray[np.uint8]
    # The row's word that a token comes from (a pair's second), or else its attribute entry.
    origins: NDArray[np.uint16]
    fingerprints: NDArray[np.uint64]  # per row: equal for equal text and attributes
    words: Words
    attributes: Attributes


@inlined
def token_of(value: np.uint64, kind: int) -> np.uint64:
    return ((value + np.uint64(kind)) * GOLDEN) >> HALF


@inlined
def put(out: Features, at: int, value: np.uint64, kind: int, origin: int) -> int:
    out.tokens[np.uint64(at)] = token_of(value, kind)
    out.kinds[np.uint64(at)] = kind
    out.origins[np.uint64(at)] = origin
    return at + 1


@inlined
def is_first(seen: NDArray[np.int64], row: int, value: np.uint64, kind: int) -> bool:
    """Whether a token is new to its row. `seen` is a hash set whose entries carry their row."""
    token = token_of(value, kind)
    slot, entry = token % np.uint64(SEEN), (row + 1) << 32 | wide(token)
    while np.uint64(seen[slot] ^ entry) - np.uint64(1) < np.uint64((1 << 32) - 1):
        slot = (slot + np.uint64(1)) % np.uint64(SEEN)
    first, seen[slot] = seen[slot] != entry, entry
    return bool(first)


@inlined
def put_once(
    out: Features,
    at: int,
    value: np.uint64,
    kind: int,
    origin: int,
    row: int,
    seen: NDArray[np.int64],
) -> int:
    put(out, at, value, kind, origin)
    return at + is_first(seen, row, value, kind)


@inlined
def attribute_tokens(out: Features, at: int, row: int) -> int:
    """name=value for each entry; for a number, also its size to within 2x and to within 19%."""
    starts, names, values, numbers = out.attributes
    for entry in range(starts[row], starts[row + 1]):
        value = mix(names[entry], values[entry])
        out.fingerprints[row] += value
        if not numbers[entry] % 1 > 0:  # fractions hardly ever repeat exactly
            at = put(out, at, value, ATTRIBUTE, entry - starts[row])
    for entry in range(starts[row], starts[row + 1]):
        if not math.isnan(numbers[entry]):
            size = int(4 * math.log2(abs(numbers[entry]) + 1e-12) + 400)
            for bucket in (size // 4 * 4, size * 4 + 1):
                value = mix(names[entry], np.uint64(bucket + 2 * (numbers[entry] < 0)))
                at = put(out, at, value, NUMBER, entry - starts[row])
    return at


@inlined
def shape_tokens(out: Features, at: int, row: int, traits: NDArray[np.uint32]) -> int:
    """The text's length, and the shares of its words that end in a capital or in a digit."""
    words, first = out.words, out.words.starts[row]
    count, capitals, digits = words.starts[row + 1] - first, 0, 0
    for word in range(first, first + count):
        trait = traits_of(words.codes[np.uint64(words.ends[np.uint64(word)] - 1)], traits)
        capitals += trait & CAPITAL > 0
        digits += trait & DIGIT > 0
    for shape, size in enumerate(
        (
            2 * math.log2(1 + count),
            6 * math.sqrt(capitals / (count + 1)),
            6 * math.sqrt(digits / (count + 1)),
        )
    ):
        at = put(out, at, mix(np.uint64(shape), np.uint64(size)), SHAPE, 0)
    return at


@inlined
def lead_words(words: Words, row: int) -> int:
    """A short first line is a title, and leads as a whole."""
    first = words.starts[row]
    for word in range(1, min(words.starts[row + 1] - first, TITLE_WORDS + 1)):
        gap = np.uint64(words.ends[np.uint64(first + word - 1)])
        if words.codes[gap] == LINE_FEED or words.codes[gap] == CARRIAGE_RETURN:
            return word
    return LEAD_WORDS


@inlined
def word_tokens(out: Features, at: int, row: int, seen: NDArray[np.int64]) -> int:
    """The text's words, its first words once more, and pairs of neighbours."""
    hashes, first = out.words.hashes, out.words.starts[row]
    count = out.words.starts[row + 1] - first
    for word in range(min(count, MOST_WORDS)):
        at = put_once(out, at, hashes[np.uint64(first + word)], WORD, word, row, seen)
    for word in range(min(count, lead_words(out.words, row))):
        at = put_once(out, at, hashes[np.uint64(first + word)], LEAD, word, row, seen)
    for word in range(1, min(count, MOST_PAIRS)):
        pair = mix(hashes[np.uint64(first + word - 1)], hashes[np.uint64(first + word)])
        at = put_once(out, at, pair, PAIR, word, row, seen)
    return at


@inlined
def gram_tokens(
    out: Features, at: int, row: int, traits: NDArray[np.uint32], seen: NDArray[np.int64]
) -> int:
    """Every four characters of " word ", with all digits alike.

    A text of over SHORT_TEXT words has evidence enough, and gives only each word's first and last.
    """
    words, first = out.words, out.words.starts[row]
    count = words.starts[row + 1] - first
    for word in range(min(count, GRAM_WORDS)):
        begin, end = words.begins[np.uint64(first + word)], words.ends[np.uint64(first + word)]
        # The rest of a link is mostly random letters.
        if end - begin < 2 or (word and words.codes[np.uint64(begin - 1)] == SLASH):
            continue
        window = slide(slide(np.uint64(SPACE), words, begin, traits), words, begin + 1, traits)
        if count <= SHORT_TEXT:
            for place in range(begin + 2, min(end, begin + GRAM_LETTERS)):
                window = slide(window, words, place, traits)
                at = put_once(out, at, window ^ window >> np.uint64(29), GRAM, word, row, seen)
        elif end - begin > 3:
            window = slide(slide(window, words, begin + 2, traits), words, begin + 3, traits)
            at = put_once(out, at, window ^ window >> np.uint64(29), GRAM, word, row, seen)
            for place in range(end - 3, end):
                window = slide(window, words, place, traits)
        else:
            continue
        window = window << np.uint64(16) ^ np.uint64(SPACE)
        at = put_once(out, at, window ^ window >> np.uint64(29), GRAM, word, row, seen)
    return at


@inlined
def slide(window: np.uint64, words: Words, place: int, traits: NDArray[np.uint32]) -> np.uint64:
    """Move a window of four characters on by one."""
    trait = traits_of(words.codes[np.uint64(place)], traits)
    return window << np.uint64(16) ^ np.uint64(ZERO if trait & DIGIT else trait & FOLDED)


@lean_kernel
def tokenize(out: Features, traits: NDArray[np.uint32], seen: NDArray[np.int64]) -> None:
    for row in range(len(out.starts) - 1):
        at = shape_tokens(out, attribute_tokens(out, out.starts[row], row), row, traits)
        out.starts[row + 1] = gram_tokens(out, word_tokens(out, at, row, seen), row, traits, seen)


def text_of(message: Message) -> str:
    """A message without text is read by its attributes of four or more words."""
    if message.text:
        return message.text
    prose = [
        item
        for item in message.attributes.items()
        if isinstance(item[1], str) and item[1].count(" ") >= 3
    ]
    return "\n".join(str(value) for _, value in sorted(prose))


def featurize(messages: Sequence[Message]) -> Features:
    columns = Messages.of(messages)
    words = split_words(columns.texts if all(columns.texts) else list(map(text_of, messages)))
    attributes = read_attributes(columns.attributes)
    rows = len(messages)
    from_text = min(len(words.codes) + 3 * len(words.hashes) + SHAPES * rows, rows * MOST_TOKENS)
    room = from_text + 3 * len(attributes.names) + 1
    starts, fingerprints = np.zeros(rows + 1, np.int64), np.empty(rows, np.uint64)
    tokens, kinds = np.empty(room, np.uint32), np.empty(room, np.uint8)
    origins = np.empty(room, np.uint16)
    hash_spans(words.codes, words.offsets, fingerprints)
    out = Features(starts, tokens, kinds, origins, fingerprints, words, attributes)
    tokenize(out, character_traits(), np.zeros(SEEN, np.int64))
    end = starts[-1]
    return Features(starts, tokens[:end], kinds[:end], origins[:end], *out[4:])


def token_span(features: Features, row: int, index: int) -> tuple[int, int] | None:
    """The characters of the row's NFC text that `tokens[index]` comes from, if any."""
    if features.kinds[index] < WORD:
        return None
    words = features.words
    last = words.starts[row] + int(features.origins[index])
    first = last - 1 if features.kinds[index] == PAIR else last
    return int(words.begins[first] - words.offsets[row]), int(words.ends[last] - words.offsets[row])
