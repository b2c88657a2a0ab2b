"""Any value that JSON or pandas can hold, as a name, a text or flat attributes."""

import math
import numbers
import unicodedata
from collections.abc import Mapping
from datetime import date
from typing import Any

from metasift.errors import InputError
from metasift.messages.types import Scalar, Value

# What stands for "no value" in pandas, known by name so that pandas need not be imported.
MISSING_TYPES = {"NoneType", "NAType", "NaTType"}
SCALAR_TYPES = {str, int, float, bool, type(None)}


def whole(text: str) -> str:
    """Replace halves of surrogate pairs, which senders leave when they cut text short."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def to_scalar(value: Any) -> Scalar | None:
    """A plain value, or None for one that is missing: null, NaN, infinite or empty."""
    if isinstance(value, str):
        return whole(str(value)) or None
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, numbers.Integral):
        return int(value) if abs(int(value)) < 2**63 else str(value)
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else None
    if type(value).__name__ in MISSING_TYPES:
        return None
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes):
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
        scalar = int(scalar)
    name = "" if scalar is None else str(scalar)
    if len(name) > longest:
        raise InputError(f"the {what} is longer than {longest} characters (limits.name_length)")
    return name


def to_label(value: Any, longest: int) -> str:
    return unicodedata.normalize("NFC", to_name(value, "label", longest).strip())


def to_text(value: Any, depth: int) -> str:
    """All the text in a value, a line for each part."""
    parts: dict[str, Value] = {}
    flatten("", value, parts, depth)
    lists = (part if isinstance(part, list) else [part] for part in parts.values())
    return "\n".join(str(item) for items in lists for item in items)


def flatten(name: str, value: Any, into: dict[str, Value], depth: int, many: bool = False) -> None:
    """Add a value under dotted names. A list of objects gives one list for each of their fields."""
    if depth < 0:
        raise InputError("the record is nested too deeply (limits.nesting)")
    listed = type(value) is list
    plain = listed or type(value) in SCALAR_TYPES  # spares the slow checks for other kinds
    if not plain and isinstance(value, (dict, Mapping)):
        for key, inner in value.items():
            flatten(f"{name}.{whole(str(key))}", inner, into, depth - 1, many)
    elif listed or (not plain and _is_list(value)):
        for item in sorted(value, key=str) if isinstance(value, set | frozenset) else value:
            flatten(name, item, into, depth - 1, many=True)
    elif (scalar := to_scalar(value)) is not None:
        before = into.get(name)
        if isinstance(before, list):
            before.append(scalar)
        elif before is not None:
            into[name] = [before, scalar]
        else:
            into[name] = [scalar] if many else scalar


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | set | frozenset) or getattr(value, "ndim", 0) > 0
