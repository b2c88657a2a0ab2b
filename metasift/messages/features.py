"""The hashed tokens that stand for a message."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import choose, inlined, lean_kernel, wide
from metasift.messages.attributes import read_attributes
from metasift.messages.batch import Messages
from metasift.messages.entries import Attributes
from metasift.messages.hashing import GOLDEN, HALF, SALT, hash_spans, mix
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
ATTRIBUTE, NUMBER, WORD, LEAD, PAIR, GRAM, SHAPE = range(7)
KINDS = ("attribute", "number", "word", "lead", "pair", "gram", "shape")

# How many words of a text give each kind of token, and how many characters of a word give grams.
MOST_WORDS, MOST_PAIRS, LEAD_WORDS, GRAM_WORDS, GRAM_LETTERS = 600, 40, 4, 48, 16
TITLE_WORDS, SHORT_TEXT, LONGEST_NUMBER = 30, 18, 12
SHAPES, MOST_LINES = 7 + LONGEST_NUMBER, 24
LINE_FEED, CARRIAGE_RETURN, SLASH, SPACE, ZERO = map(ord, "\n\r/ 0")
MOST_TOKENS = (
    SHAPES + 2 * MOST_LINES + MOST_WORDS + TITLE_WORDS + MOST_PAIRS + GRAM_WORDS * GRAM_LETTERS
)
SEEN = 2048  # slots of the set that drops a row's repeated words and pairs; well above their most


class Features(NamedTuple):
    """Row `i` has tokens starts[i] to starts[i + 1]. Only grams can be there twice."""

    starts: NDArray[np.int64]
    tokens: NDArray[np.uint32]
    bounds: NDArray[np.int32]  # per row: where among its tokens each kind starts, and the last ends
    # The row's word that a token comes from (a pair's second), or else its attribute entry.
    origins: NDArray[np.uint16]
    fingerprints: NDArray[np.uint64]  # per row: equal for equal text and attributes
    words: Words
    attributes: Attributes

    @property
    def kinds(self) -> NDArray[np.int64]:
        """Per token. Kernels read `bounds` instead."""
        return np.repeat(np.arange(self.bounds[:, 1:].size) % len(KINDS), np.diff(self.bounds).flat)


@inlined
def token_of(value: np.uint64, kind: int) -> np.uint64:
    return ((value + np.uint64(kind)) * GOLDEN) >> HALF


@inlined
def put(out: Features, at: int, value: np.uint64, kind: int, origin: int) -> int:
    out.tokens[np.uint64(at)] = token_of(value, kind)
    out.origins[np.uint64(at)] = origin
    return at + 1


@inlined
def begin_kind(out: Features, at: int, row: int, kind: int) -> None:
    out.bounds[row, kind] = at - out.starts[row]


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
    begin_kind(out, at, row, ATTRIBUTE)
    for entry in range(starts[row], starts[row + 1]):
        value = mix(names[entry], values[entry])
        out.fingerprints[row] += value
        if not numbers[entry] > np.floor(numbers[entry]):  # fractions hardly ever repeat exactly
            at = put(out, at, value, ATTRIBUTE, entry - starts[row])
    begin_kind(out, at, row, NUMBER)
    for entry in range(starts[row], starts[row + 1]):
        if not math.isnan(numbers[entry]):
            size = int(4 * math.log2(abs(numbers[entry]) + 1e-12) + 400)
            for bucket in (size // 4 * 4, size * 4 + 1):
                value = mix(names[entry], np.uint64(bucket + 2 * (numbers[entry] < 0)))
                at = put(out, at, value, NUMBER, entry - starts[row])
    return at


@inlined
def shape_tokens(out: Features, at: int, row: int, traits: NDArray[np.uint32]) -> int:
    """The text's length, what its words look like, its first and last, and its numbers' lengths."""
    words, first = out.words, out.words.starts[row]
    count = words.starts[row + 1] - first
    read, initials, capitals, digits, letters, numbers = min(count, MOST_WORDS), 0, 0, 0, 0, 0
    for word in range(np.uint64(first), np.uint64(first + read)):
        begin, end = np.uint32(words.begins[word]), np.uint32(words.ends[word])
        initial = traits_of(words.codes[begin], traits)
        last = traits_of(words.codes[np.uint32(end - 1)], traits)
        initials, capitals = initials + (initial & CAPITAL), capitals + (last & CAPITAL)
        digits, letters = digits + (last & DIGIT), letters + wide(end - begin)
        numbers |= (initial & DIGIT != 0) << min(wide(end - begin), LONGEST_NUMBER)
    begin_kind(out, at, row, SHAPE)
    each = 1 / (read + 1)
    sizes = (
        2 * math.log2(1 + count),
        8 * math.sqrt(initials // CAPITAL * each),
        6 * math.sqrt(capitals // CAPITAL * each),
        6 * math.sqrt(digits // DIGIT * each),
        2 * letters * each,
    )
    for shape, size in enumerate(sizes):
        at = put(out, at, np.uint64(wide(size) << 32 | shape << 8), SHAPE, 0)
    if count:
        at = put(out, at, ~words.hashes[first], SHAPE, 0)
        at = put(out, at, words.hashes[first + count - 1] >> np.uint64(1), SHAPE, 0)
    while numbers:
        at = put(out, at, np.uint64((numbers & -numbers) << 32 | len(sizes) << 8), SHAPE, 0)
        numbers &= numbers - 1
    return at


@inlined
def line_tokens(out: Features, at: int, row: int, seen: NDArray[np.int64]) -> int:
    """The first word and the first pair of later lines: greetings, headings, quotes, signatures."""
    words, first, full = out.words, out.words.starts[row], at + 2 * MOST_LINES - 1
    end = min(words.starts[row + 1], first + MOST_WORDS)
    for word in range(np.uint64(first + 1), np.uint64(end)):
        if ends_line(words, word - np.uint64(1)) and at < full:
            value = words.hashes[word] >> np.uint64(2)
            at = put_once(out, at, value, SHAPE, 0, row, seen)
            if wide(word) + 1 < end and not ends_line(words, np.uint64(word)):
                value += words.hashes[word + np.uint64(1)]
                at = put_once(out, at, value, SHAPE, 0, row, seen)
    return at


@inlined
def ends_line(words: Words, word: np.uint64) -> bool:
    """For a word that is not the last of its text."""
    after = words.codes[np.uint32(words.ends[word])]
    before = words.codes[np.uint32(words.begins[word + np.uint64(1)] - 1)]
    return bool((after == LINE_FEED) | (after == CARRIAGE_RETURN) | (before == LINE_FEED))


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
    begin_kind(out, at, row, WORD)
    for word in range(min(count, MOST_WORDS)):
        at = put_once(out, at, hashes[np.uint64(first + word)], WORD, word, row, seen)
    begin_kind(out, at, row, LEAD)
    for word in range(min(count, lead_words(out.words, row))):
        at = put_once(out, at, hashes[np.uint64(first + word)], LEAD, word, row, seen)
    begin_kind(out, at, row, PAIR)
    for word in range(1, min(count, MOST_PAIRS)):
        pair = (hashes[np.uint64(first + word - 1)] >> np.uint64(1)) + hashes[
            np.uint64(first + word)
        ]
        at = put_once(out, at, pair, PAIR, word, row, seen)
    return at


@inlined
def gram_tokens(
    out: Features, at: int, row: int, traits: NDArray[np.uint32], chosen: NDArray[np.uint64]
) -> int:
    """Every four characters of " word ", with all digits alike.

    A text of over SHORT_TEXT words has evidence enough, and gives only each word's first and last.
    """
    words, first = out.words, out.words.starts[row]
    short = words.starts[row + 1] - first <= SHORT_TEXT
    begin_kind(out, at, row, GRAM)
    for word in chosen[: choose_words(words, row, 2 if short else 4, chosen)]:
        begin, end, origin = words.begins[word], words.ends[word], wide(word) - first
        window = slide(slide(np.uint64(SPACE), words, begin, traits), words, begin + 1, traits)
        if short:
            for place in range(begin + 2, min(end, begin + GRAM_LETTERS)):
                window = slide(window, words, place, traits)
                at = put_gram(out, at, window, origin)
        else:
            window = slide(slide(window, words, begin + 2, traits), words, begin + 3, traits)
            at = put_gram(out, at, window, origin)
            for back in range(3):
                window = slide(window, words, end - 3 + back, traits)
        at = put_gram(out, at, window << np.uint64(16) ^ np.uint64(SPACE), origin)
    return at


@inlined
def choose_words(words: Words, row: int, shortest: int, chosen: NDArray[np.uint64]) -> int:
    """List the words that give grams. What follows a slash is mostly the random end of a link."""
    first, count = words.starts[row], 0
    for word in range(np.uint64(first), np.uint64(min(words.starts[row + 1], first + GRAM_WORDS))):
        begin, chosen[np.uint64(count)] = words.begins[word], word
        before = words.codes[np.uint64(max(begin - 1, words.offsets[row]))]
        count += (words.ends[word] - begin >= shortest) & (before != SLASH)
    return count


@inlined
def put_gram(out: Features, at: int, window: np.uint64, origin: int) -> int:
    return put(out, at, window ^ window >> np.uint64(29), GRAM, origin)


@inlined
def slide(window: np.uint64, words: Words, place: int, traits: NDArray[np.uint32]) -> np.uint64:
    """Move a window of four characters on by one."""
    trait = traits_of(words.codes[np.uint64(place)], traits)
    return window << np.uint64(16) ^ np.uint64(choose(trait & DIGIT != 0, ZERO, trait & FOLDED))


@lean_kernel
def tokenize(
    out: Features, traits: NDArray[np.uint32], seen: NDArray[np.int64], chosen: NDArray[np.uint64]
) -> None:
    for row in range(len(out.starts) - 1):
        at = word_tokens(out, attribute_tokens(out, out.starts[row], row), row, seen)
        at = shape_tokens(out, gram_tokens(out, at, row, traits, chosen), row, traits)
        at = line_tokens(out, at, row, seen)
        begin_kind(out, at, row, len(KINDS))
        out.starts[row + 1] = at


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
    from_text = min(len(words.codes) + 5 * len(words.hashes) + SHAPES * rows, rows * MOST_TOKENS)
    room = from_text + 3 * len(attributes.names) + 1
    starts, fingerprints = np.zeros(rows + 1, np.int64), np.empty(rows, np.uint64)
    tokens, bounds = np.empty(room, np.uint32), np.empty((rows, len(KINDS) + 1), np.int32)
    origins = np.empty(room, np.uint16)
    hash_spans(words.codes, words.offsets, SALT, fingerprints)
    out = Features(starts, tokens, bounds, origins, fingerprints, words, attributes)
    tokenize(out, character_traits(), np.zeros(SEEN, np.int64), np.empty(GRAM_WORDS, np.uint64))
    end = starts[-1]
    return Features(starts, tokens[:end], bounds, origins[:end], *out[4:])


def token_span(features: Features, row: int, index: int) -> tuple[int, int] | None:
    """The characters of the row's NFC text that `tokens[index]` comes from, if any."""
    place, bounds = index - features.starts[row], features.bounds[row]
    if not bounds[WORD] <= place < bounds[SHAPE]:
        return None
    words = features.words
    last = words.starts[row] + int(features.origins[index])
    first = last - 1 if bounds[PAIR] <= place < bounds[GRAM] else last
    return int(words.begins[first] - words.offsets[row]), int(words.ends[last] - words.offsets[row])
