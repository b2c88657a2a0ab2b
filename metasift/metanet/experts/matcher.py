"""Which of many conditions hold for each message of a batch."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, chain
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasift.config.fields import Fields
from metasift.messages.types import Message, Scalar
from metasift.messages.words import Words, split_words
from metasift.metanet.experts import bits
from metasift.metanet.experts.bits import AND, NOT, OR, Bits, Indices, Phrases
from metasift.metanet.experts.conditions import (
    And,
    Compare,
    Condition,
    Contains,
    Key,
    Mask,
    Missing,
    Not,
    OneOf,
    Or,
    fold,
    key,
    number,
)

SPECIAL = {"text": "text", "id": "id", "ts": "ts"}


def aliases_of(fields: Fields) -> dict[str, str]:
    """The further names, folded, by which a condition may call the SPECIAL fields."""
    named = [(fields.id, "id"), (fields.ts, "ts"), *((name, "text") for name in fields.text)]
    return {fold(name): part for name, part in named if fold(name) != part}


def indices(values: Iterable[int]) -> Indices:
    return np.fromiter(values, np.int64)


def each(function: Callable[[Scalar], Any], values: list[Scalar], dtype: type) -> NDArray[Any]:
    """`function` of every value, worked out once for each distinct one."""
    results = {value: function(value) for value in set(values)}
    return np.fromiter(map(results.__getitem__, values), dtype, len(values))


@dataclass
class _Field:
    """The atoms (plain yes-or-no facts) that the conditions need about one field."""

    present: int
    values: dict[Key, int] = field(default_factory=dict)
    ranges: dict[tuple[float, float], int] = field(default_factory=dict)
    phrases: dict[str, int] = field(default_factory=dict)

    @cached_property
    def range_table(self) -> NDArray[np.float64]:
        return np.array([(*ends, atom) for ends, atom in self.ranges.items()], np.float64)

    @cached_property
    def phrase_table(self) -> Phrases:
        words = split_words(list(self.phrases))
        spans = np.split(words.hashes.view(np.int64), words.starts[1:-1])
        mask = (64 << len(spans).bit_length()) - 1
        found = sorted(
            (int(span[0]) & mask, atom, span.tolist())
            for span, atom in zip(spans, self.phrases.values(), strict=True)
            if len(span)
        )
        return Phrases(
            np.searchsorted([bucket for bucket, _, _ in found], np.arange(mask + 2)),
            indices(accumulate((len(span) for _, _, span in found), initial=0)),
            indices(chain.from_iterable(span for _, _, span in found)),
            indices(atom for _, atom, _ in found),
        )

    def mark(self, atoms: Bits, column: list[Any], words: Words | None) -> None:
        """Set the atoms from each message's value. A list passes a test if any item does."""
        rows, values = np.arange(len(column)), column
        kinds = set(map(type, column))
        if list in kinds:
            lists = [[] if v is None else v if isinstance(v, list) else [v] for v in column]
            rows, values = rows.repeat(list(map(len, lists))), list(chain.from_iterable(lists))
        elif type(None) in kinds:
            rows = indices([row for row, value in enumerate(column) if value is not None])
            values = [value for value in column if value is not None]
        if self.values:
            equal = each(lambda value: self.values.get(key(value), self.present), values, np.int64)
        else:
            equal = np.full(len(rows), self.present)
        bits.mark_atoms(atoms, rows, equal, self.present)
        if self.ranges:
            bits.mark_ranges(atoms, rows, each(number, values, np.float64), self.range_table)
        if self.phrases:
            if words is None:
                words = split_words(list(map(str, values)))
            else:
                rows = np.arange(len(column))
            hashes = words.hashes.view(np.int64)
            bits.mark_phrases(atoms, rows, words.starts, hashes, self.phrase_table)


class Matcher:
    """Conditions compiled to programs over atoms, so that a test they share is made once."""

    def __init__(self, conditions: Sequence[Condition], aliases: Mapping[str, str] = {}) -> None:
        self._special = {**SPECIAL, **aliases}
        self._fields: dict[str, _Field] = {}
        self._atoms = 0
        programs = [list(self._compile(condition)) for condition in conditions]
        self._starts = indices(accumulate(map(len, programs), initial=0))
        self._code = indices(chain.from_iterable(programs))

    def packed(self, messages: Sequence[Message], words: Words | None = None) -> Bits:
        """Bit `row % 64` of [row // 64, condition]. `words` are those of the messages' texts."""
        atoms = np.zeros(((len(messages) + 63) // 64, self._atoms), np.int64)
        for name, part in self._special.items():
            if found := self._fields.get(name):
                column = [None if v == "" else v for v in map(attrgetter(part), messages)]
                found.mark(atoms, column, words if part == "text" else None)
        attributes = [message.attributes for message in messages]
        for name in set().union(*attributes):
            if found := self._fields.get(fold(name)):
                found.mark(atoms, [row.get(name) for row in attributes], None)
        out = np.empty((len(atoms), len(self._starts) - 1), np.int64)
        bits.run_programs(atoms, self._starts, self._code, np.empty(bits.STACK, np.int64), out)
        return out

    def matches(self, messages: Sequence[Message]) -> Mask:
        """Whether each condition holds, shaped (conditions, messages)."""
        blocks = np.ascontiguousarray(self.packed(messages).T, "<i8").view(np.uint8)
        return np.unpackbits(blocks, axis=1, count=len(messages), bitorder="little").astype(bool)

    def _compile(self, condition: Condition) -> Iterator[int]:
        match condition:
            case Not(part):
                yield from (*self._compile(part), NOT)
            case And(parts) | Or(parts):
                yield from self._compile(parts[0])
                for part in parts[1:]:
                    yield from (*self._compile(part), AND if isinstance(condition, And) else OR)
            case Missing(name):
                yield from (self._field(name).present, NOT)
            case Compare(name, sign, bound):
                if "=" not in sign:
                    bound = math.nextafter(bound, math.inf if sign == ">" else -math.inf)
                ends = (bound, math.inf) if ">" in sign else (-math.inf, bound)
                yield from self._any(self._field(name).ranges, [ends])
            case Contains(name, phrase):
                spellings = [phrase.replace("’", "'"), phrase.replace("'", "’")]
                yield from self._any(self._field(name).phrases, spellings)
            case OneOf(name, values, excluded):
                yield from self._any(self._field(name).values, map(key, values))
                if excluded:
                    yield from (NOT, self._field(name).present, AND)

    def _any(self, atoms: dict[Any, int], facts: Iterable[Hashable]) -> Iterator[int]:
        for place, fact in enumerate(dict.fromkeys(facts)):
            if fact not in atoms:
                atoms[fact] = self._new_atom()
            yield from (atoms[fact], OR) if place else (atoms[fact],)

    def _field(self, name: str) -> _Field:
        name = fold(name)
        if name not in self._fields:
            self._fields[name] = _Field(self._new_atom())
        return self._fields[name]

    def _new_atom(self) -> int:
        self._atoms += 1
        return self._atoms - 1
