"""Any value that JSON or pandas can hold, as a name, a text or flat attributes."""

import math
import numbers
import unicodedata
from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Any, TypeAlias

from metasift.errors import InputError
from metasift.messages.types import Scalar, Value

# What stands for "no value" in pandas and NumPy, known by name so that they need not be imported.
MISSING_TYPES = {"NoneType", "NAType", "NaTType", "MaskedConstant"}
# As they come, the `item` of these may be a count of nanoseconds.
NUMPY_TIMES = {"datetime64": "M8[us]", "timedelta64": "m8[us]"}
JSON_TYPES = {str, int, float, bool, list, dict, type(None)}

Fields: TypeAlias = Iterable[tuple[Any, Any]]


def whole(text: str) -> str:
    """Replace halves of surrogate pairs, which senders leave when they cut text short."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def to_scalar(value: Any) -> Scalar | None:
    """A plain value, or None for one that is missing: null, NaN, infinite or empty."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Enum):
        return to_scalar(value.value)
    if isinstance(value, str):
        return whole(str(value)) or None
    if unit := NUMPY_TIMES.get(type(value).__name__):
        return to_scalar(value.astype(unit).item())
    if isinstance(value, numbers.Integral):
        return int(value) if abs(int(value)) < 2**63 else str(value)
    if isinstance(value, Decimal) and math.isfinite(value) and value == value.to_integral_value():
        return to_scalar(int(value))
    if isinstance(value, numbers.Real | Decimal):
        return float(value) if math.isfinite(value) else None
    if type(value).__name__ in MISSING_TYPES:
        return None
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes | bytearray):
        raise InputError("bytes are not text; decode them first")
    return to_scalar(value.item() if hasattr(value, "dtype") else str(value))


def to_name(value: Any, what: str, longest: int) -> str:
    """An id or a label: 7, 7.0 and "7" are the same name. A missing one is empty."""
    if type(value) is str and len(value) <= longest:
        return whole(value)
    if isinstance(value, Mapping) or _is_list(value):
        raise InputError(f"the {what} must be text or a number, not a list or an object")
    scalar = to_scalar(value)
    if isinstance(scalar, bool):
        return str(scalar).lower()
    if isinstance(scalar, float) and scalar.is_integer():
        if abs(scalar) >= 2**53:
            raise InputError(
                f"the {what} {scalar} is a float that has lost digits; give it as text"
            )
        scalar = int(scalar)
    name = "" if scalar is None else str(scalar)
    if len(name) > longest:
        raise InputError(f"the {what} is longer than {longest} characters (limits.name_length)")
    return name


def to_label(value: Any, longest: int) -> str:
    return unicodedata.normalize("NFC", to_name(value, "label", longest).strip())


def to_text(value: Any, depth: int) -> str:
    """All the text in a value, a line for each part."""
    parts = flatten([("", value)], depth)
    lists = (part if isinstance(part, list) else [part] for part in parts.values())
    return "\n".join(str(item) for items in lists for item in items)


def flatten(fields: Fields, depth: int) -> dict[str, Value]:
    """Values under dotted names. A list of objects gives one list for each of their fields."""
    flat: dict[str, Value] = {}
    _add("", fields, flat, depth, False)
    return flat


def _add(prefix: str, fields: Fields, into: dict[str, Value], depth: int, many: bool) -> None:
    for key, value in fields:
        if depth < 0:
            raise InputError("the record is nested too deeply (limits.nesting)")
        name, kind = (
            prefix + (key if type(key) is str and key.isascii() else whole(str(key))),
            type(value),
        )
        if (kind is str and value and value.isascii()) or (
            (kind is int or kind is float) and -9e18 < value < 9e18
        ):
            pass  # the usual cases, spared the slow checks below
        elif kind is dict or (kind not in JSON_TYPES and isinstance(value, Mapping)):
            _add(f"{name}.", value.items(), into, depth - 1, many)
            continue
        elif kind is list or (kind not in JSON_TYPES and _is_list(value)):
            items = sorted(value, key=str) if isinstance(value, (set, frozenset)) else value
            _add(name, [("", item) for item in items], into, depth - 1, True)
            continue
        elif (value := to_scalar(value)) is None:
            continue
        if name not in into:
            into[name] = [value] if many else value
        elif isinstance(before := into[name], list):
            before.append(value)
        else:
            into[name] = [before, value]


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | set | frozenset) or getattr(value, "ndim", 0) > 0
