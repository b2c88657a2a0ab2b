"""Discrete variables, and rows of their values held as state numbers."""

import difflib
import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from metasift.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Codes: TypeAlias = NDArray[np.int32]

MISSING = -1
MOST_STATES, MAX_CELLS = 30_000, 2**24


def state_name(value: object) -> str:
    """The state that a value stands for. A whole float is its integer, as pandas blurs the two."""
    if isinstance(value, float | np.floating):
        number = float(value)
        if number.is_integer() and abs(number) < 1e15:
            return str(int(number))
    return unicodedata.normalize("NFC", str(value))


def as_number(value: Any) -> float:
    """The value as a float, or NaN if it is not a finite number."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return number if math.isfinite(number) else math.nan


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the known ones; it lists the likeliest."""
    names = list(known)
    shown = names if len(names) <= 30 else difflib.get_close_matches(str(name), names, 10, 0)
    more = ", ..." if len(shown) < len(names) else ""
    listed = ", ".join(map(repr, shown)) or "none"
    return InputError(f"no {kind} {name!r}; there are: {listed}{more}")


@dataclass(frozen=True)
class Variable:
    """A name and its states. With `cuts` it is a discretised number: state i ends at cut i."""

    name: str
    states: tuple[str, ...]
    cuts: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if len(self.states) > MOST_STATES:
            raise InputError(f"{self.name!r} has more than {MOST_STATES:,} states")
        if not self.states or len(set(self.states)) < len(self.states):
            raise InputError(f"{self.name!r} needs at least one state, and none of them twice")
        rising = all(a < b for a, b in pairwise((-math.inf, *self.cuts, math.inf)))
        if self.cuts and not (rising and len(self.cuts) == len(self.states) - 1):
            raise InputError(f"{self.name!r} needs rising, finite cuts, one between two states")

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {state: code for code, state in enumerate(self.states)}

    @cached_property
    def _loose_codes(self) -> dict[str | float, int]:
        """States by their loose spelling, where that names only one."""
        codes: dict[str | float, int] = {}
        for code, state in enumerate(self.states):
            codes[_loosely(state)] = MISSING if _loosely(state) in codes else code
        return codes

    def twins(self) -> list[str]:
        """The first states that look like spellings of one word, such as `Yes` and `yes`."""
        words = (key for key, code in self._loose_codes.items() if code == MISSING)
        word = next((key for key in words if isinstance(key, str)), None)
        return [state for state in self.states if _loosely(state) == word]

    def code(self, value: object) -> int:
        """The number of the state that a value names or falls in, or MISSING."""
        name = state_name(value)
        if name in self._codes:
            return self._codes[name]
        if self.cuts:
            return int(self.bins(np.array([as_number(value)]))[0])
        return self._loose_codes.get(_loosely(name), MISSING)

    def known_code(self, value: object) -> int:
        if (code := self.code(value)) == MISSING:
            raise unknown(f"state of {self.name!r} called", value, self.states)
        return code

    def bins(self, numbers: Floats) -> Codes:
        found = np.searchsorted(self.cuts, numbers)
        return np.where(np.isfinite(numbers), found, MISSING).astype(np.int32)


def _loosely(state: str) -> str | float:
    """On the way through CSV, `TRUE` becomes `True`, `1.0` becomes `1`, and `=a` becomes `'=a`."""
    number = as_number(state)
    if not math.isnan(number):
        return number
    return unicodedata.normalize("NFKC", state).strip().lstrip("'").casefold()


@dataclass(frozen=True, eq=False)
class Sample:
    """Observations: `codes[variable, row]` is a state number, or MISSING."""

    variables: tuple[Variable, ...]
    codes: Codes

    @property
    def rows(self) -> int:
        return int(self.codes.shape[1])

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    @cached_property
    def sizes(self) -> Ints:
        return np.array([len(variable.states) for variable in self.variables], np.int64)

    def position(self, name: str) -> int:
        if name not in self.names:
            raise unknown("column", name, self.names)
        return self.names.index(name)

    def select(self, columns: Sequence[int]) -> "Sample":
        return Sample(tuple(self.variables[c] for c in columns), self.codes[list(columns)])

    def distinct(self) -> tuple[Codes, Ints]:
        """The different rows, laid out like `codes`, and how often each occurs."""
        rows = np.ascontiguousarray(self.codes.T, np.int16).view(f"V{2 * len(self.codes)}")
        _, first, repeats = np.unique(rows.ravel(), return_index=True, return_counts=True)
        return self.codes.take(first, axis=1), repeats

    def counts(self, columns: Sequence[int], weights: Floats | None = None) -> Floats:
        """Rows per combination of states, one axis a column. Rows that lack one are left out."""
        shape = tuple(len(self.variables[column].states) for column in columns)
        cells, whole = self.cells(columns)
        shares = whole if weights is None else whole * weights
        return np.bincount(cells, shares, math.prod(shape)).astype(np.float64).reshape(shape)

    def cells(self, columns: Sequence[int]) -> tuple[Ints, NDArray[np.bool_]]:
        """Each row's flat position in the table over `columns`, and whether it has them all."""
        check_size(math.prod(self.sizes[list(columns)].tolist()), [self.names[c] for c in columns])
        cells, whole = np.zeros(self.rows, np.int64), np.ones(self.rows, np.bool_)
        for column in columns:
            cells = cells * self.sizes[column] + self.codes[column]
            whole &= self.codes[column] >= 0
        return cells * whole, whole


def check_size(cells: int, names: Sequence[str]) -> None:
    if cells > MAX_CELLS:
        raise InputError(
            f"the table over {', '.join(map(repr, names))} would have more than {MAX_CELLS:,} cells"
        )
