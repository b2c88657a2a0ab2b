"""The IF part of a statement: tests on fields, joined by AND, OR and NOT."""

import math
import operator
import re
import sys
import unicodedata
from collections.abc import Callable, Hashable, Iterator
from typing import Literal, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from metasift.messages.types import Scalar

Key: TypeAlias = str | int | float
Mask: TypeAlias = NDArray[np.bool_]
Sign: TypeAlias = Literal["<", "<=", ">", ">="]

SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
TRUTHS = {"true": 1, "yes": 1, "false": 0, "no": 0}
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
CODE = re.compile(r"0\d+")  # such as a postcode, whose zeros count


def fold(text: str) -> str:
    """A name or value without its letter case, outer spaces and choice of Unicode form."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def number(value: Scalar) -> float:
    """The value as a number, or NaN if it is none."""
    if isinstance(value, int | float):
        return float(value) if abs(value) <= sys.float_info.max else math.nan
    text = fold(value).replace("−", "-")
    return float(text) if len(text) < 400 and NUMBER.fullmatch(text) else math.nan


def key(value: Scalar) -> Key:
    """What `=` compares: "Web" equals "web", "3" equals 3.0, and yes equals true and 1."""
    if not isinstance(value, str):
        return value
    text = fold(value)
    if CODE.fullmatch(text) or not math.isfinite(amount := number(text)):
        return TRUTHS.get(text, text)
    return int(text) if text.isdecimal() else amount


class Node(msgspec.Struct, frozen=True, tag=True):
    pass


class Compare(Node, frozen=True):
    field: str
    sign: Sign
    bound: float


class OneOf(Node, frozen=True):
    """The field has one of the values; or, if `excluded`, it is there and has none of them."""

    field: str
    values: tuple[str, ...]
    excluded: bool = False


class Contains(Node, frozen=True):
    field: str
    phrase: str


class Missing(Node, frozen=True):
    field: str


class Not(Node, frozen=True):
    part: "Condition"


class And(Node, frozen=True):
    parts: "tuple[Condition, ...]"


class Or(Node, frozen=True):
    parts: "tuple[Condition, ...]"


Test: TypeAlias = Compare | OneOf | Contains | Missing
Condition: TypeAlias = Test | Not | And | Or


def tests_of(condition: Condition) -> Iterator[Test]:
    match condition:
        case Not(part):
            yield from tests_of(part)
        case And(parts) | Or(parts):
            for part in parts:
                yield from tests_of(part)
        case _:
            yield condition


def evaluate(condition: Condition, passes: Callable[[Test], Mask]) -> Mask:
    """Where the condition holds, given where each of its tests does."""
    match condition:
        case Not(part):
            return ~evaluate(part, passes)
        case And(parts) | Or(parts):
            join = np.logical_and if isinstance(condition, And) else np.logical_or
            mask = evaluate(parts[0], passes)
            for part in parts[1:]:
                mask = join(mask, evaluate(part, passes))
            return mask
        case _:
            return passes(condition)


def canonical(condition: Condition) -> Hashable:
    """Equal for conditions that differ only in spelling, order or repeated parts."""
    match condition:
        case Not(part):
            return "not", canonical(part)
        case And(parts) | Or(parts):
            forms = frozenset(map(canonical, parts))
            return (type(condition), forms) if len(forms) > 1 else next(iter(forms))
        case OneOf(field, values, excluded):
            return fold(field), frozenset(map(key, values)), excluded
        case Contains(field, phrase):
            return Contains(fold(field), " ".join(fold(phrase).split()))
        case _:
            return msgspec.structs.replace(condition, field=fold(condition.field))
