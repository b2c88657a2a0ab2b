"""pandas DataFrames in and out. pandas is imported only by those who already use it."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeGuard

import msgspec

from metasift.messages.types import Decision, Outcome, Rejected

if TYPE_CHECKING:
    import pandas as pd


def is_frame(value: object) -> TypeGuard["pd.DataFrame"]:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def is_one(value: object) -> bool:
    """Whether this stands for one record: a dict or a row of a frame, or text given by mistake."""
    return not is_frame(value) and (hasattr(value, "keys") or isinstance(value, str | bytes))


def to_record(value: Any) -> Any:
    return dict(value) if hasattr(value, "keys") else value


def to_records(frame: "pd.DataFrame") -> list[dict[Any, Any]]:
    return frame.to_dict("records")


def to_frame(outcomes: Sequence[Outcome], like: "pd.DataFrame") -> "pd.DataFrame":
    """One row for each outcome, under the index of the input."""
    import pandas as pd

    rows = [
        {"id": o.id, "error": o.reason} if isinstance(o, Rejected) else msgspec.structs.asdict(o)
        for o in outcomes
    ]
    return pd.DataFrame(
        rows, index=like.index, columns=None if rows else Decision.__struct_fields__
    )
