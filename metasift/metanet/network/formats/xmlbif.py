"""XMLBIF, the XML form of the Bayesian Interchange Format."""

import math
from xml.etree import ElementTree

from metasift.errors import InputError
from metasift.metanet.network.formats.grammar import (
    add_once,
    in_declared_order,
    numbers,
    table_shape,
)
from metasift.metanet.network.model import Network
from metasift.metanet.network.node import Node


def read_xmlbif(text: str) -> Network:
    if "<!ENTITY" in text:
        raise InputError("XMLBIF that defines entities is not read, as they can expand without end")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"not valid XMLBIF: {error}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].upper()
    states: dict[str, list[str]] = {}
    for variable in root.iter("VARIABLE"):
        name = _one(variable, "NAME")
        if (kind := variable.get("TYPE", "nature").lower()) in ("decision", "utility"):
            raise InputError(f"{name!r} is a {kind} node; only discrete chance nodes are read")
        add_once(states, name, _texts(variable, "OUTCOME") or _texts(variable, "VALUE"), "variable")
    nodes: dict[str, Node] = {}
    for definition in (*root.iter("DEFINITION"), *root.iter("PROBABILITY")):
        name, parents = _one(definition, "FOR"), _texts(definition, "GIVEN")
        cells = math.prod(table_shape([name, *parents], states))
        table = numbers(_one(definition, "TABLE").split(), name, cells)
        add_once(nodes, name, Node(name, states[name], table, parents), "table of")
    return Network(in_declared_order(states, nodes))


def _texts(element: ElementTree.Element, tag: str) -> list[str]:
    return [(child.text or "").strip() for child in element.findall(tag)]


def _one(element: ElementTree.Element, tag: str) -> str:
    if len(texts := _texts(element, tag)) != 1:
        raise InputError(f"not valid XMLBIF: each {element.tag} needs one {tag}")
    return texts[0]
