"""Kernels that evaluate conditions on 64 messages at a time, one bit for each message."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from metasift.jit import kernel

Bits: TypeAlias = NDArray[np.int64]  # (blocks of 64 messages, atoms)
Indices: TypeAlias = NDArray[np.int64]

# A program is in postfix order. Any other instruction is the number of an atom to push.
NOT, AND, OR = -1, -2, -3
STACK = 128  # well above what the parser's limit on nesting allows


class Phrases(NamedTuple):
    """Phrases in buckets by the low bits of their first word's hash."""

    buckets: Indices  # bucket `b` has phrases buckets[b] to buckets[b + 1]
    starts: Indices  # phrase `i` has words starts[i] to starts[i + 1]
    words: Indices
    atoms: Indices


@kernel
def mark_phrases(
    bits: Bits, rows: Indices, starts: Indices, words: Indices, phrases: Phrases
) -> None:
    """Set the atom of each phrase that text `i` holds, for message rows[i]."""
    buckets, begins, wanted, atoms = phrases
    for text, row in enumerate(rows):
        for at in range(starts[text], starts[text + 1]):
            bucket = words[at] & (len(buckets) - 2)
            for phrase in range(buckets[bucket], buckets[bucket + 1]):
                begin, length, same = begins[phrase], begins[phrase + 1] - begins[phrase], 0
                room = min(length, starts[text + 1] - at)
                while same < room and words[at + same] == wanted[begin + same]:
                    same += 1
                if same == length:
                    bits[row >> 6, atoms[phrase]] |= 1 << (row & 63)


@kernel
def mark_atoms(bits: Bits, rows: Indices, atoms: Indices, present: int) -> None:
    """Set atoms[i] and `present` for message rows[i]."""
    for entry, row in enumerate(rows):
        bits[row >> 6, atoms[entry]] |= 1 << (row & 63)
        bits[row >> 6, present] |= 1 << (row & 63)


@kernel
def mark_ranges(
    bits: Bits, rows: Indices, numbers: NDArray[np.float64], ranges: NDArray[np.float64]
) -> None:
    """Set the atom of each (low, high, atom) with low <= numbers[i] <= high, for rows[i]."""
    for at in range(len(ranges)):
        low, high, atom = ranges[at, 0], ranges[at, 1], int(ranges[at, 2])
        for entry, row in enumerate(rows):
            bits[row >> 6, atom] |= ((low <= numbers[entry]) & (numbers[entry] <= high)) << (
                row & 63
            )


@kernel
def run_programs(bits: Bits, starts: Indices, code: Indices, stack: Indices, out: Bits) -> None:
    """out[block, i] = the messages for which code[starts[i] : starts[i + 1]] is true."""
    for block in range(len(bits)):
        for program in range(len(starts) - 1):
            top = -1
            for at in range(starts[program], starts[program + 1]):
                if code[at] >= 0:
                    top += 1
                    stack[top] = bits[block, code[at]]
                elif code[at] == NOT:
                    stack[top] = ~stack[top]
                else:
                    top -= 1
                    left, right = stack[top], stack[top + 1]
                    stack[top] = left & right if code[at] == AND else left | right
            out[block, program] = stack[0]
