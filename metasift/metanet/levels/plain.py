"""Networks and metanetworks as plain data, ready for JSON."""

from typing import Any, Literal

import msgspec

from metasift.errors import InputError
from metasift.metanet.levels.model import Metanetwork, Relevance
from metasift.metanet.network.model import Network
from metasift.metanet.network.node import Node


class _Node(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    name: str
    states: list[str | int]
    table: list[Any]
    parents: list[str] = []
    cuts: list[float] = []


class _Link(msgspec.Struct, forbid_unknown_fields=True):
    node: str
    by: str
    psi: tuple[float, ...] = (0.0, 1.0)
    children: tuple[str, ...] = ()


class _Model(msgspec.Struct, forbid_unknown_fields=True):
    levels: list[list[_Node]]
    relevance: list[_Link] = []
    version: Literal[1] = 1


def levels_of(model: Network) -> tuple[tuple[Node, ...], ...]:
    """The nodes as they were declared; a network is one level."""
    return model.levels if isinstance(model, Metanetwork) else (tuple(model.nodes.values()),)


def to_data(model: Network) -> dict[str, Any]:
    levels = [
        [
            _Node(n.name, list(n.states), n.table.tolist(), list(n.parents), list(n.variable.cuts))
            for n in level
        ]
        for level in levels_of(model)
    ]
    links = model.relevance if isinstance(model, Metanetwork) else ()
    relevance = [_Link(r.node, r.by, tuple(map(float, r.psi)), tuple(r.children)) for r in links]
    data: dict[str, Any] = msgspec.to_builtins(_Model(levels, relevance))
    return data


def from_data(data: object) -> Network:
    """A `Metanetwork` if the data has several levels, and otherwise a `Network`."""
    model = metanetwork_from(data)
    return model if len(model.levels) > 1 else Network(model.levels[0])


def metanetwork_from(data: object) -> Metanetwork:
    try:
        model = msgspec.convert(data, _Model)
    except msgspec.ValidationError as error:
        raise InputError(f"not a saved network: {error}") from None
    levels = [[Node(**msgspec.structs.asdict(node)) for node in level] for level in model.levels]
    return Metanetwork(levels, [Relevance(**msgspec.structs.asdict(r)) for r in model.relevance])
