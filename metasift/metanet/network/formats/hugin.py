"""Hugin's NET language, for discrete chance nodes."""

import math

import numpy as np

from metasift.errors import InputError
from metasift.metanet.network.formats.grammar import (
    Tree,
    add_once,
    branches,
    numbers,
    parse,
    table_shape,
    words,
)
from metasift.metanet.network.model import Network
from metasift.metanet.network.node import Node, estimate

# Brackets inside a value only group its items for the eye, so they are read as one flat list.
GRAMMAR = r"""
start: net? (node | potential)*
net: "net" _fields
node: KIND+ NAME _fields
potential: "potential" "(" NAME ("|" NAME*)? ")" _fields
_fields: "{" field* "}"
field: NAME "=" (ITEM | STRING | "(" | ")" | ",")* ";"
KIND.2: /(discrete|continuous|node|decision|utility|function)\b/
NAME: /[^\s(){}|=;,"%]+/
ITEM: /[^\s(){};,"%]+/
STRING: /"(\\.|[^"\\])*"/
%ignore /\s+/
%ignore /%[^\n]*/
"""


def read_hugin(text: str) -> Network:
    tree = parse(GRAMMAR, text, "Hugin NET")
    states: dict[str, list[str]] = {}
    for block in branches(tree, "node"):
        *kind, name = words(block)
        if set(kind) - {"discrete", "node"}:
            raise InputError(f"{name!r} is a {kind[0]} node; only discrete chance nodes are read")
        add_once(states, name, _states(_fields(block)), "node")
    nodes: dict[str, Node] = {}
    for block in branches(tree, "potential"):
        add_once(nodes, words(block)[0], _node(words(block), _fields(block), states), "table of")
    return Network(nodes.get(name) or _node([name], {}, states) for name in states)


def _fields(block: Tree) -> dict[str, list[str]]:
    return {name: items for name, *items in map(words, branches(block, "field"))}


def _states(fields: dict[str, list[str]]) -> list[str]:
    """The labels; or the values, or else the positions, where the labels are left empty."""
    labels, values = fields.get("states", []), fields.get("state_values", [])
    if len(values) != len(labels):
        values = [str(position) for position in range(len(labels))]
    return [label.replace('\\"', '"') or value for label, value in zip(labels, values, strict=True)]


def _node(family: list[str], fields: dict[str, list[str]], states: dict[str, list[str]]) -> Node:
    """Hugin's tables are weights, which need not sum to 1, and are all 1 when left out."""
    name, shape = family[0], table_shape(family, states)
    if "data" in fields:
        weights = numbers(fields["data"], name, math.prod(shape)).reshape(shape)
    elif any(fields.get("model_data", ())):
        raise InputError(f"the table of {name!r} is an expression; save it with its numbers")
    else:
        weights = np.ones(shape)
    if not ((weights >= 0) & (weights < 1e300)).all():
        raise InputError(f"the table of {name!r} holds a negative or enormous weight")
    return Node(name, states[name], estimate(weights, 0), family[1:])
