"""The IF part of a statement: tests on fields, joined by AND, OR and NOT."""

import math
import operator
import re
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Literal, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from metasift.messages.types import Scalar
from metasift.messages.unicode import normalize

Key: TypeAlias = str | int | float
Mask: TypeAlias = NDArray[np.bool_]
Sign: TypeAlias = Literal["<", "<=", ">", ">="]

SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
TRUTHS = {"true": 1, "yes": 1, "false": 0, "no": 0}
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
CODE = re.compile(r"0\d+")  # such as a postcode, whose zeros count


def fold(text: str) -> str:
    """A name or value without its letter case, outer spaces and choice of Unicode form."""
    return normalize(text, "NFKC").strip().casefold()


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


def atoms_of(condition: Condition, whole: Callable[[Or], bool]) -> Iterator[Test | Or]:
    """Its tests, except that an OR is not taken apart if `whole` says so."""
    match condition:
        case Or() if whole(condition):
            yield condition
        case Not(part):
            yield from atoms_of(part, whole)
        case And(parts) | Or(parts):
            for part in parts:
                yield from atoms_of(part, whole)
        case _:
            yield condition


def tests_of(condition: Condition) -> list[Test]:
    return [test for test in atoms_of(condition, lambda _: False) if not isinstance(test, Or)]


def phrases_of(condition: Condition) -> list[Contains]:
    """Its parts if it is just a choice of phrases in one field, else nothing."""
    parts = condition.parts if isinstance(condition, Or) else (condition,)
    found = [part for part in parts if isinstance(part, Contains)]
    return found if len(found) == len(parts) and len({p.field for p in found}) == 1 else []


def joined(kind: type[And] | type[Or], parts: Sequence[Condition]) -> Condition:
    return kind(tuple(parts)) if len(parts) > 1 else parts[0]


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
