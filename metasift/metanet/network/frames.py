"""DataFrames to state numbers and back. Only this module of the package needs pandas."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from metasift.errors import InputError
from metasift.metanet.network.discretise import binned, find_cuts
from metasift.metanet.network.variables import (
    MISSING,
    Codes,
    Sample,
    Variable,
    as_number,
    state_name,
    unknown,
)

MAX_STATES = 1000
FEW_NUMBERS = 20  # a column with no more distinct numbers than this keeps them as states
NUMERIC_SHARE = 0.95  # of its filled cells; the others, such as "n/a", then count as missing


@dataclass(frozen=True)
class Discretiser:
    """How columns become variables. `cuts` gives a column its own cuts; `nominal` forbids any."""

    bins: int = 5
    binning: str = "frequency"
    cuts: Mapping[str, Sequence[float]] = field(default_factory=dict)
    nominal: Sequence[str] = ()

    def sample(self, frame: pd.DataFrame) -> Sample:
        """Fit a variable to each column, and encode the rows."""
        columns = _columns(frame)
        if frame.empty:
            raise InputError("the table has no rows to learn from")
        for name in (*self.cuts, *self.nominal):
            if name not in columns:
                raise unknown("column", name, columns)
        variables, codes = [], np.empty((len(columns), len(frame)), np.int32)
        for position, (name, column) in enumerate(columns.items()):
            rows, values = _distinct(column)
            variables.append(self._variable(name, rows, values))
            codes[position] = _recode(variables[-1], rows, values)
        return Sample(tuple(variables), codes)

    def _variable(self, name: str, rows: Codes, values: list[Any]) -> Variable:
        if name in self.cuts:
            variable = binned(name, self.cuts[name])
            if values and all(variable.code(value) == MISSING for value in values):
                raise InputError(
                    f"column {name!r} has no numbers to cut, only such as {values[0]!r}"
                )
            return variable
        numbers = np.array([*map(as_number, values), math.nan])
        if name not in self.nominal and np.isfinite(numbers).sum() > FEW_NUMBERS:
            gaps = np.array([value in (math.inf, -math.inf) for value in values] + [True])
            filled = numbers[rows[~gaps[rows]]]
            if np.isfinite(filled).mean() >= NUMERIC_SHARE:
                return binned(name, find_cuts(filled, self.bins, self.binning))
        states = {state_name(value) for value in values} - {""}
        if len(states) > MAX_STATES:
            raise InputError(
                f"column {name!r} has {len(states):,} distinct values, and a variable may have "
                f"{MAX_STATES:,}; leave it out"
            )
        return Variable(name, tuple(sorted(states, key=_natural)) or ("unknown",))


def _natural(state: str) -> tuple[float, str]:
    number = as_number(state)
    return math.inf if math.isnan(number) else number, state


def _columns(frame: pd.DataFrame) -> "dict[str, pd.Series[Any]]":
    columns = {str(name): column for name, column in frame.items()}
    if len(columns) < frame.shape[1]:
        raise InputError("two columns of the table have the same name")
    return columns


def _distinct(column: "pd.Series[Any]") -> tuple[Codes, list[Any]]:
    """The distinct values, and each row's position among them (-1 for a gap)."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return np.asarray(column.cat.codes, np.int32), column.cat.categories.tolist()
    # Text factorises faster as a plain array.
    rows, values = pd.factorize(np.asarray(column.array))
    return rows.astype(np.int32), values.tolist()


def _recode(variable: Variable, rows: Codes, values: list[Any]) -> Codes:
    if variable.cuts:
        lookup = variable.bins(np.array([*map(as_number, values), math.nan]))
        for position in np.flatnonzero(lookup[:-1] == MISSING):
            lookup[position] = variable.code(values[position])
    else:
        lookup = np.array([*map(variable.code, values), MISSING], np.int32)
    return lookup[rows]


def match_columns(columns: Collection[str], names: Collection[str]) -> dict[str, str]:
    """Each name's column: its own, or else a spare one that differs only in case or spaces."""
    spare = {column.strip().casefold(): column for column in columns if column not in names}
    found = {n: n if n in columns else spare.pop(n.strip().casefold(), None) for n in names}
    return {name: column for name, column in found.items() if column is not None}


def encode(frame: pd.DataFrame, variables: Sequence[Variable]) -> Sample:
    """The rows over known variables. Absent columns, gaps and unseen values are MISSING."""
    columns = _columns(frame)
    found = match_columns(columns, [variable.name for variable in variables])
    if columns and not found:
        raise unknown("variable", next(iter(columns)), (v.name for v in variables))
    codes = np.full((len(variables), len(frame)), MISSING, np.int32)
    for position, variable in enumerate(variables):
        if variable.name in found:
            codes[position] = _recode(variable, *_distinct(columns[found[variable.name]]))
    return Sample(tuple(variables), codes)


def decode(sample: Sample) -> pd.DataFrame:
    """The rows as categorical columns of state names."""
    return pd.DataFrame(
        {
            variable.name: pd.Categorical.from_codes(codes, pd.Index(variable.states))
            for variable, codes in zip(sample.variables, sample.codes, strict=True)
        }
    )
