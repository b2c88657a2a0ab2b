"""pandas DataFrames in and out. pandas is imported only by those who already use it."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeGuard

import msgspec
import numpy as np

from metasift.config.fields import Fields
from metasift.errors import InputError
from metasift.messages.readers.columns import is_prose, matched, missing_column, named_fields
from metasift.messages.types import Decision, Outcome, Rejected

if TYPE_CHECKING:
    import pandas as pd


def is_frame(value: object) -> TypeGuard["pd.DataFrame"]:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def is_one(value: object) -> bool:
    """Whether this stands for one record: a dict or a row of a frame, or text given by mistake."""
    return not is_frame(value) and (hasattr(value, "keys") or isinstance(value, str | bytes))


def to_record(value: Any) -> Any:
    if hasattr(value, "to_frame") and not any(isinstance(name, str) for name in value.index):
        raise InputError("this Series is a column, not a record; give its to_frame('text')")
    return dict(value) if hasattr(value, "keys") else value


def to_list(records: Any, fields: Fields) -> list[Any]:
    """The records of a frame, or of any iterable of dicts or rows."""
    if is_frame(records):
        return _rows(records, fields)
    if not np.iterable(records):
        raise InputError(f"give records as dicts or a DataFrame, not {type(records).__name__}")
    listed = list(records)
    if {*map(type, listed)} <= {dict}:
        return listed
    return [dict(each) if hasattr(each, "keys") and is_one(each) else each for each in listed]


def _rows(frame: "pd.DataFrame", fields: Fields) -> list[Any]:
    """The rows as those of a CSV file would be read."""
    columns = _columns(frame, fields)
    is_feedback = fields.label in columns and columns.keys() <= fields.of_feedback
    if len(frame) and not is_feedback:
        _check_text(columns, fields)
    rows = zip(*columns.values(), strict=True) if columns else [()] * len(frame)
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    if not is_feedback:
        return records
    reason = "the row has an id but no label"  # a gap is no retraction
    return [
        Rejected(reason, repr(record).encode()) if record[fields.label] is None else record
        for record in records
    ]


def _columns(frame: "pd.DataFrame", fields: Fields) -> dict[str, list[Any]]:
    """By name, with None for gaps. An index counts if it is named as the id or the time."""
    wanted = named_fields(fields)
    names = matched(list(map(_name, frame.columns)), wanted)
    found: list[tuple[str, Any]] = [(name, frame.iloc[:, at]) for at, name in enumerate(names)]
    for level, name in enumerate(matched(list(map(_name, frame.index.names)), wanted)):
        if name in (fields.id, fields.ts) and name not in names:
            found.append((name, frame.index.get_level_values(level)))
    same: dict[str, list[list[Any]]] = {}
    for name, column in found:
        if name in same and name in (fields.id, fields.label, fields.ts):
            raise InputError(f"the frame has two columns named {name!r}")
        same.setdefault(name, []).append(column.to_numpy(object, na_value=None).tolist())
    return {
        name: each[0] if len(each) == 1 else list(zip(*each, strict=True))
        for name, each in same.items()
    }


def _name(column: object) -> str:
    return ".".join(filter(None, map(str, column))) if isinstance(column, tuple) else str(column)


def _check_text(columns: dict[str, list[Any]], fields: Fields) -> None:
    missing = [name for name in fields.text if not {name, name.partition(".")[0]} & columns.keys()]
    others = (columns[name] for name in columns.keys() - named_fields(fields))
    texts = ([cell for cell in cells if isinstance(cell, str)] for cells in others)
    if missing and (tuple(missing) == fields.text != Fields().text or any(map(is_prose, texts))):
        raise missing_column("the frame", missing[0], 'fields={"text": ...}', columns)


def to_frame(outcomes: Sequence[Outcome], like: "pd.DataFrame") -> "pd.DataFrame":
    """One row for each outcome, under the index of the input."""
    import pandas as pd

    blank = dict.fromkeys(Decision.__struct_fields__) | {"review": False}
    rows = [
        blank | {"id": o.id, "error": o.reason}
        if isinstance(o, Rejected)
        else blank | msgspec.structs.asdict(o)
        for o in outcomes
    ]
    return pd.DataFrame(rows, index=like.index, columns=None if rows else list(blank))
