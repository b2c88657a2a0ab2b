"""Text in any script, split into words that are the same however they are cased or composed."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import choose, inlined, lean_kernel, wide
from metasift.messages.hashing import GOLDEN, code_points, mix
from metasift.messages.unicode import normalize

# A character's traits: its folded code point in the low bits, then flags, then its role.
FOLDED, DOUBLED, CAPITAL, DIGIT, ROLE = 0x1FFFFF, 1 << 21, 1 << 22, 1 << 23, 24
SPACE, ALONE, LETTER, MARK, NOTHING = range(5)
# Four bits for each role: the least role that continues a word begun by it.
JOINS = NOTHING << 4 * SPACE | MARK << 4 * ALONE | LETTER << 4 * LETTER | MARK << 4 * MARK
LISTED = 0x20000  # later planes hold only ideographs, tags and private signs

# Scripts written without spaces: each character is a word, so overlapping phrases share pairs.
UNSPACED = (
    (0x0E00, 0x0F00),
    (0x1000, 0x10A0),
    (0x1780, 0x1800),
    (0x2E80, 0xA000),
    (0xF900, 0xFB00),
)


class Words(NamedTuple):
    """The words of each text, in order. A punctuation mark, emoji or ideograph is a word too."""

    starts: NDArray[np.int64]  # text `i` has words starts[i] to starts[i + 1]
    hashes: NDArray[np.uint64]
    begins: NDArray[np.int32]  # positions in `codes`
    ends: NDArray[np.int32]
    codes: NDArray[np.uint32]  # the characters of all texts, in NFC
    offsets: NDArray[np.int64]  # where each text starts in `codes`


@cache
def character_traits() -> NDArray[np.uint32]:
    """The traits of every code point up to LISTED."""
    characters = np.arange(LISTED, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    letters = "".join(map(unicodedata.category, characters)).encode("utf-32-le")
    categories, major = np.frombuffer(letters, "<U2"), np.frombuffer(letters, "<U1")[::2]
    roles = np.where(np.isin(major, ("L", "N")), LETTER, ALONE)
    for begin, end in UNSPACED:
        roles[begin:end] = ALONE
    roles[major == "M"] = MARK
    roles[(major == "Z") | np.isin(categories, ("Cc", "Cf"))] = SPACE
    roles[0xFE00:0xFE10] = SPACE  # variation selectors only choose how an emoji is drawn
    traits = np.arange(LISTED) | roles << ROLE
    traits[categories == "Nd"] |= DIGIT
    traits[categories == "Lu"] |= CAPITAL
    for code in np.flatnonzero(np.isin(categories, ("Lu", "Lt", "Ll", "Nl"))).tolist():
        folded = characters[code].casefold()
        if folded in ("ss", "i\u0307") or len(folded) == 1:
            traits[code] += ord(folded[0]) - code + DOUBLED * (folded == "ss")
    for curly, straight in zip("‘’“”", "''\"\"", strict=True):
        traits[ord(curly)] = traits[ord(straight)]
    return traits.astype(np.uint32)


@inlined
def traits_of(code: int, traits: NDArray[np.uint32]) -> int:
    return wide(traits[np.uint32(code)]) if code < LISTED else wide(code) | ALONE << ROLE


@inlined
def stir(value: np.uint64, trait: int) -> np.uint64:
    """Add a character to a word's hash. The slow multiplication need not wait for `value`."""
    return (value << np.uint64(7) | value >> np.uint64(57)) + np.uint64(trait & FOLDED) * GOLDEN


@lean_kernel
def scan(words: Words, traits: NDArray[np.uint32]) -> int:
    """Fill in the words of `words.codes`: runs of letters, or single signs, with their marks.

    Where a word ends cannot be predicted, so no branch depends on it. Every character is written
    down, and what is written for a space is overwritten by the next word.
    """
    count, one = np.uint64(0), np.uint64(1)
    for text in range(len(words.offsets) - 1):
        joins, value = wide(NOTHING), np.uint64(0)
        for at in range(np.uint64(words.offsets[text]), np.uint64(words.offsets[text + 1])):
            trait = traits_of(words.codes[at], traits)
            role = trait >> ROLE
            continues, visible = role >= joins, np.uint64(role != SPACE)
            joins = choose(continues, joins, JOINS >> 4 * role & 15)
            value = stir(choose(continues, value, np.uint64(0)), trait)
            while trait & DOUBLED:  # a loop, or else the compiler would compute it every time
                value, trait = stir(value, trait), trait - DOUBLED
            words.begins[count] = at
            count += visible - np.uint64(continues)
            words.ends[count - visible], words.hashes[count - visible] = at + one, value
        words.starts[text + 1] = count
    for word in range(count):
        words.hashes[word] = mix(words.hashes[word], one)
    return int(count)


def split_words(texts: Sequence[str]) -> Words:
    codes, offsets = code_points(list(map(normalize, texts)))
    starts, hashes = np.zeros(len(offsets), np.int64), np.empty(len(codes), np.uint64)
    begins, ends = np.empty(len(codes), np.int32), np.empty(len(codes), np.int32)
    count = scan(Words(starts, hashes, begins, ends, codes, offsets), character_traits())
    return Words(starts, hashes[:count], begins[:count], ends[:count], codes, offsets)
