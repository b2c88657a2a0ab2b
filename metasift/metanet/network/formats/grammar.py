"""What the readers of network files share."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias, TypeVar

import lark
import numpy as np

from metasift.errors import InputError
from metasift.metanet.network.variables import Floats, as_number, check_size, unknown

T = TypeVar("T")
Tree: TypeAlias = lark.Tree[lark.Token]


@functools.cache
def _parser(grammar: str) -> lark.Lark:
    return lark.Lark(grammar, parser="lalr")


def parse(grammar: str, text: str, kind: str) -> Tree:
    try:
        return _parser(grammar).parse(text)
    except lark.UnexpectedInput as error:
        token = getattr(error, "token", None)
        if token is not None and token.type == "$END":
            raise InputError(f"not valid {kind}: the text ends too early") from None
        found = text[error.pos_in_stream :].partition("\n")[0][:30]
        place = f"line {error.line}, column {error.column}"
        raise InputError(f"not valid {kind}: unexpected {found!r} at {place}") from None


def branches(tree: Tree, *rules: str) -> list[Tree]:
    return [c for c in tree.children if isinstance(c, lark.Tree) and c.data in rules]


def words(tree: Tree) -> list[str]:
    """The tree's own tokens, without their quotes."""
    tokens = (child for child in tree.children if isinstance(child, lark.Token))
    return [token[1:-1] if token.type == "STRING" else str(token) for token in tokens]


def numbers(texts: Iterable[str], node: str, count: int) -> Floats:
    values = []
    for text in texts:
        values.append(as_number(text))
        if math.isnan(values[-1]):
            raise InputError(f"the table of {node!r} holds {text[:30]!r}, which is not a number")
    if len(values) != count:
        raise InputError(f"the table of {node!r} has {len(values)} numbers where {count} belong")
    return np.array(values)


def table_shape(family: Sequence[str], states: Mapping[str, Sequence[str]]) -> list[int]:
    """The shape of the table of `family[0]`, whose parents follow it."""
    for name in family:
        if name not in states:
            raise unknown("variable", name, states)
        if not states[name]:
            raise InputError(f"the variable {name!r} has no states")
    shape = [len(states[name]) for name in (*family[1:], family[0])]
    if len(shape) > 32:
        raise InputError(f"{family[0]!r} has more than 31 parents")
    check_size(math.prod(shape), family)
    return shape


def add_once(found: dict[str, T], name: str, value: T, what: str) -> None:
    if name in found:
        raise InputError(f"the {what} {name!r} is given twice")
    found[name] = value


def in_declared_order(declared: Iterable[str], nodes: Mapping[str, T]) -> list[T]:
    names = list(declared)
    for name in names:
        if name not in nodes:
            raise InputError(f"the variable {name!r} has no table")
    return [nodes[name] for name in names]
