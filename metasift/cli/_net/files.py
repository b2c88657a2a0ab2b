"""`net show`, `net draw` and `net convert`: look at a saved model."""

from __future__ import annotations

from itertools import chain, product
from typing import TYPE_CHECKING

import click

from metasift.cli._net.common import echo_facts, json_flag, model_argument
from metasift.cli._outputs import spare_inputs
from metasift.cli._terminal import echo_json, echo_table

if TYPE_CHECKING:
    from metasift.networks import Network


def facts_of(model: Network) -> dict[str, object]:
    from metasift.networks import Metanetwork

    if not isinstance(model, Metanetwork):
        size = {"nodes": len(model.nodes), "arcs": len(model.arcs), "parameters": model.parameters}
        return {"kind": model.kind, **size}
    return {
        "kind": f"{model.control} metanetwork" if model.control else "no context has any effect",
        **{f"level_{n}": [node.name for node in level] for n, level in enumerate(model.levels, 1)},
        "selects_tables": model.selections,
        "sets_relevance": [(link.by, link.node) for link in model.relevance],
    }


@click.command()
@model_argument
@click.option("--node", metavar="NAME", help="Print this node's table instead.")
@json_flag
def show(model: str, node: str | None, as_json: bool) -> None:
    """Summarise a model and list its nodes."""
    from metasift.metanet.levels.plain import levels_of
    from metasift.networks import load

    network = load(model)
    nodes = {each.name: each for each in chain(*levels_of(network))}
    if node is not None:
        network.position(node)
        shown = nodes.get(node, network.nodes[node])
        keys = product(*(nodes[parent].states for parent in shown.parents))
        rows = list(zip(keys, shown.table.reshape(-1, len(shown.states)).tolist(), strict=True))
        if as_json:
            echo_json({"parents": shown.parents, "states": shown.states, "rows": rows})
        else:
            lines = ([*key, *(f"{p:.4f}" for p in row)] for key, row in rows)
            echo_table([[*shown.parents, *shown.states], *lines], "<" * len(shown.parents) + ">")
    elif as_json:
        listed = {name: {"states": n.states, "parents": n.parents} for name, n in nodes.items()}
        echo_json({**facts_of(network), "variables": listed})
    else:
        echo_facts(facts_of(network), as_json)
        click.echo()
        lines = ([n.name, ", ".join(n.parents), ", ".join(n.states)] for n in nodes.values())
        echo_table([["node", "parents", "states"], *lines], "<")


@click.command()
@model_argument
@click.option("--out", metavar="FILE", default="-", help="The SVG to write [standard output].")
@click.option("--target", metavar="NAME", help="A node to mark.")
def draw(model: str, out: str, target: str | None) -> None:
    """Draw a network or metanetwork as SVG."""
    from metasift.networks import load, to_svg

    spare_inputs("--out", out, model)
    picture = to_svg(load(model), target)
    with click.open_file(out, "wb") as file:
        file.write(picture.encode())


@click.command()
@model_argument
@click.option("--out", metavar="FILE", required=True, help="The copy: .bif, .json or .svg.")
def convert(model: str, out: str) -> None:
    """Save a BIF, XMLBIF, Hugin or JSON model in another format."""
    from metasift.networks import load, save

    save(load(model), out)
