"""`net score` and `net compare`: how good a network is."""

import click

from metasift.cli._net.common import echo_facts, json_flag, model_argument, table_for
from metasift.cli._reading import TABLE, with_reading
from metasift.config.reading import Reading


@click.command()
@model_argument
@click.argument("table")
@with_reading(*TABLE)
@json_flag
def score(model: str, table: str, reading: Reading, as_json: bool) -> None:
    """Score a model on a table: its likelihood, MDL and log Cooper-Herskovits."""
    from metasift import networks

    network = networks.load(model)
    frame = table_for(network, table, reading)
    facts = {"rows": len(frame), "log_likelihood": float(network.log_likelihood(frame).sum())}
    if not isinstance(network, networks.Metanetwork):
        facts["mdl"] = networks.score(network, frame, "mdl")
        facts["log_cooper_herskovits"] = networks.score(network, frame, "ch")
    echo_facts(facts, as_json)


@click.command()
@click.argument("reference", type=click.Path(exists=True, dir_okay=False))
@model_argument
@json_flag
def compare(reference: str, model: str, as_json: bool) -> None:
    """Measure how far a network's graph and distribution are from a reference."""
    from metasift import networks

    found = networks.compare(networks.load(reference), networks.load(model))
    facts = {
        "structural_difference": found.arcs.structural,
        "missing": found.arcs.missing,
        "extra": found.arcs.extra,
        "reversed": found.arcs.reversed,
        "cross_entropy": found.cross_entropy,
        "kl_divergence": found.kl_divergence,
        "hellinger": found.hellinger,
        "hellinger_is_exact": found.hellinger_is_exact,
    }
    echo_facts(facts, as_json)
