"""Many rows into a table, with as little work for each value as sqlite3 allows."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from metasift.storage.store import Store

ROWS_AT_ONCE = (64, 8)  # one statement for many rows halves the cost of a row
# sqlite3 searches for an adapter for each None and bytes, which doubles that cost again.
# It binds a float or a bytearray at once, and SQLite stores NaN as NULL.
NULL = math.nan
OFTEN_SAME = ("at", "regime", "previous", "taught")  # bound once, if all rows agree


def insert(store: Store, table: str, columns: Mapping[str, Sequence[Any]]) -> None:
    rows, done = len(next(iter(columns.values()))), 0
    for count in ROWS_AT_ONCE:
        if starts := range(done, rows - count + 1, count):
            same = tuple(name for name in OFTEN_SAME if _is_constant(columns.get(name, ())))
            others = tuple(name for name in columns if name not in same)
            shared, varied = [columns[name][0] for name in same], [columns[name] for name in others]
            sql = _statement(table, same, others, count)
            store.connection.executemany(sql, _values(shared, varied, starts))
            done = starts[-1] + count
    if done < rows:
        rest = zip(*[column[done:] for column in columns.values()], strict=True)
        store.connection.executemany(_statement(table, (), tuple(columns), 1), rest)


def _is_constant(column: Sequence[Any]) -> bool:
    return bool(column) and column.count(column[0]) == len(column)


@lru_cache(maxsize=128)
def _statement(table: str, same: tuple[str, ...], others: tuple[str, ...], rows: int) -> str:
    """OR FAIL spares SQLite a statement journal; a failure undoes the whole batch anyway."""
    row = ",".join([f"?{number}" for number in range(1, len(same) + 1)] + ["?"] * len(others))
    values = ",".join([f"({row})"] * rows)
    return f"INSERT OR FAIL INTO {table} ({','.join(same + others)}) VALUES {values}"


def _values(shared: list[Any], varied: list[Sequence[Any]], starts: range) -> Iterator[list[Any]]:
    """One list, filled anew for each statement while its rows are in the processor's cache."""
    count, width = starts.step, len(varied)
    values = shared + [None] * (count * width)
    for start in starts:
        for place, column in enumerate(varied, len(shared)):
            values[place::width] = column[start : start + count]
        yield values
