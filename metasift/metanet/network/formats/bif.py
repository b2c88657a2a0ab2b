"""The Bayesian Interchange Format.

Other programs take only plain identifiers in it. So an awkward name or state is written under a
plain stand-in, and its true spelling, like the cuts of a number, is kept in a property. A
variable with one state gets a second, of probability zero, since pyAgrum needs two.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from urllib.parse import quote, unquote

import numpy as np

from metasift.errors import InputError
from metasift.metanet.network.formats.grammar import (
    Tree,
    add_once,
    branches,
    in_declared_order,
    numbers,
    parse,
    table_shape,
    words,
)
from metasift.metanet.network.model import Network
from metasift.metanet.network.node import Node
from metasift.metanet.network.variables import Floats, Variable, as_number, unknown

GRAMMAR = r"""
start: network? (variable | probability)*
network: "network" _name* "{" property* "}"
variable: "variable" _name "{" property* states property* "}"
states: "type" "discrete" "[" SIZE "]" "{" _names "}" ";"?
probability: "probability" "(" _name ("|" | ",")? _names? ")" "{" _entry* "}"
_entry: table | default | row | property
table: "table" _names ";"
default: "default" _names ";"
row: "(" _names ")" values ";"
values: _names
property: PROPERTY
_names: (_name ","?)+
_name: WORD | STRING
SIZE: /[0-9]{1,9}/
PROPERTY: /property\b("[^"\n]*"|[^;"])*;/
WORD: /([^\s,;(){}|"\/]|\/(?![\/*]))+/
STRING: /"[^"\n]*"/
%ignore /\s+/
%ignore /\/\/[^\n]*/
%ignore /\/\*.*?\*\//s
"""
KEYWORDS = {
    "network",
    "variable",
    "probability",
    "property",
    "type",
    "discrete",
    "default",
    "table",
}
PLAIN_NAME = re.compile(r"([A-Za-z_]|[0-9]+[A-DF-Za-df-z_])[\w.-]*", re.ASCII)
PLAIN_STATE = re.compile(rf"{PLAIN_NAME.pattern}|-?[0-9]+", re.ASCII)
OWN_PROPERTY = re.compile(r'property\s+metasift_(name|states|cuts)\s*=\s*"([^"]*)"')
SPELLED = {"<=": "le_", ">=": "ge_", "<": "lt_", ">": "gt_", ", ": "_to_", "+": "_plus"}


def read_bif(text: str) -> Network:
    tree = parse(GRAMMAR, text, "BIF")
    written: dict[str, list[str]] = {}
    variables: dict[str, Variable] = {}
    for block in branches(tree, "variable"):
        (name,), (size, *states) = words(block), words(branches(block, "states")[0])
        add_once(written, name, states, "variable")
        variables[name] = _variable(name, states, block)
        if int(size) != len(states):
            hint = "; a state with spaces needs quotes" if len(states) > int(size) else ""
            raise InputError(f"{name!r} declares {size} states, but lists {len(states)}{hint}")
    nodes: dict[str, Node] = {}
    for block in branches(tree, "probability"):
        name, *parents = words(block)
        table = _table(block, name, parents, written)
        table = table[tuple(slice(len(variables[n].states)) for n in (*parents, name))]
        node = Node.of(variables[name], table, [variables[parent].name for parent in parents])
        add_once(nodes, name, node, "table of")
    return Network(in_declared_order(written, nodes))


def _variable(name: str, states: Sequence[str], block: Tree) -> Variable:
    matches = (OWN_PROPERTY.match(words(line)[0]) for line in branches(block, "property"))
    kept = {match[1]: list(map(unquote, match[2].split(","))) for match in matches if match}
    return Variable(
        kept.get("name", [name])[0],
        tuple(kept.get("states", states)),
        tuple(map(as_number, kept.get("cuts", ()))),
    )


def _table(block: Tree, name: str, parents: list[str], states: Mapping[str, list[str]]) -> Floats:
    shape = table_shape([name, *parents], states)
    table = np.full(shape, math.nan)
    for entry in branches(block, "default"):
        table[...] = numbers(words(entry), name, shape[-1])
    for entry in branches(block, "table"):
        # A whole table lists the node's own state slowest.
        values = numbers(words(entry), name, table.size)
        table = values.reshape(shape[-1], -1).T.reshape(shape).copy()
    seen = set()
    for entry in branches(block, "row"):
        key = tuple(words(entry))
        if len(key) != len(parents) or key in seen:
            raise InputError(f"the row {key} of {name!r} is repeated or does not fit its parents")
        seen.add(key)
        for parent, state in zip(parents, key, strict=True):
            if state not in states[parent]:
                raise unknown(f"state of {parent!r} called", state, states[parent])
        place = tuple(states[p].index(state) for p, state in zip(parents, key, strict=True))
        table[place] = numbers(words(branches(entry, "values")[0]), name, shape[-1])
    if len(gaps := np.argwhere(np.isnan(table))):
        key = tuple(states[parent][code] for parent, code in zip(parents, gaps[0], strict=False))
        raise InputError(f"the table of {name!r} lacks the row {key}")
    return table


def write_bif(network: Network) -> str:
    return "\n".join(_lines(network)) + "\n"


def _lines(network: Network) -> Iterator[str]:
    names = dict(zip(network.nodes, _stand_ins(network.nodes, PLAIN_NAME, True), strict=True))
    states = {n: _stand_ins(node.states, PLAIN_STATE, False) for n, node in network.nodes.items()}
    for listed in states.values():
        listed += [f"not_{listed[0]}"] * (len(listed) == 1)
    yield "network unknown {\n}"
    for name, node in network.nodes.items():
        yield f"variable {names[name]} {{"
        yield f"  type discrete [ {len(states[name])} ] {{ {', '.join(states[name])} }};"
        kept = {
            "name": [name] if names[name] != name else (),
            "states": node.states if tuple(states[name]) != node.states else (),
            "cuts": [repr(cut) for cut in node.variable.cuts],
        }
        for key, values in kept.items():
            if values:
                yield f'  property metasift_{key} = "{",".join(quote(v, "") for v in values)}";'
        yield "}"
    for name, node in network.nodes.items():
        given = ", ".join(names[parent] for parent in node.parents)
        yield f"probability ( {names[name]}{given and ' | '}{given} ) {{"
        rows = _padded(node.table).reshape(-1, len(states[name])).tolist()
        for given_states, row in zip(
            product(*(states[p] for p in node.parents)), rows, strict=True
        ):
            head = f"({', '.join(given_states)})" if given_states else "table"
            yield f"  {head} {', '.join(map(repr, row))};"
        yield "}"


def _padded(table: Floats) -> Floats:
    table = np.broadcast_to(table, [*(max(size, 2) for size in table.shape[:-1]), table.shape[-1]])
    return table if table.shape[-1] > 1 else np.concatenate([table, 0 * table], axis=-1)


def _stand_ins(texts: Iterable[str], plain: re.Pattern[str], caseless: bool) -> list[str]:
    """Distinct plain identifiers. A text that is one already stays as it is."""
    fold = str.lower if caseless else str
    chosen, taken = dict.fromkeys(texts, ""), set(KEYWORDS)
    for text in chosen:
        if plain.fullmatch(text) and fold(text) not in taken:
            chosen[text] = text
            taken.add(fold(text))
    for text in [text for text, name in chosen.items() if not name]:
        stem = text
        for sign, word in SPELLED.items():
            stem = stem.replace(sign, word)
        stem = re.sub(r"[^A-Za-z0-9.-]+", "_", stem).strip("_")
        name = stem = stem if PLAIN_NAME.fullmatch(stem) else f"_{stem}"
        number = 1
        while fold(name) in taken:
            number += 1
            name = f"{stem}_{number}"
        chosen[text] = name
        taken.add(fold(name))
    return list(chosen.values())
