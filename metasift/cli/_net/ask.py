"""`net query`, `net predict` and `net sample`: put a model to use."""

from pathlib import Path

import click

from metasift.cli._net.common import (
    assignments,
    csv_out,
    json_flag,
    model_argument,
    note,
    table_for,
    write_csv,
)
from metasift.cli._outputs import spare_inputs
from metasift.cli._reading import TABLE, with_reading
from metasift.cli._terminal import echo_json, echo_table
from metasift.config.reading import Reading

TABLES = (".csv", ".tsv", ".jsonl", ".gz")


@click.command()
@model_argument
@click.option("--target", metavar="NAME", required=True, help="The variable asked about.")
@click.option("--given", metavar="NAME=STATE", multiple=True, help="An observation; repeatable.")
@with_reading(*TABLE)
@json_flag
def query(model: str, target: str, given: tuple[str, ...], reading: Reading, as_json: bool) -> None:
    """Print the exact posterior of a variable.

    If MODEL is a table, the answer comes from counting its matching rows.
    """
    if Path(model).suffix.lower() in TABLES:
        from metasift.messages.readers.frame import read_table
        from metasift.networks import empirical_joint

        frame = read_table(model, reading)
        posterior = empirical_joint(frame).query(
            target, assignments(given, frame.columns, "--given")
        )
    else:
        from metasift.networks import load

        network = load(model)
        posterior = network.query(target, assignments(given, network.nodes, "--given"))
    if as_json:
        echo_json(posterior)
    else:
        echo_table((state, f"{probability:.6f}") for state, probability in posterior.items())


@click.command()
@model_argument
@click.argument("table")
@click.option("--target", metavar="NAME", required=True, help="The variable to predict.")
@csv_out
@with_reading(*TABLE)
def predict(model: str, table: str, target: str, out: str, reading: Reading) -> None:
    """Add the likeliest state of a variable, and its posterior, to each row of a table."""
    from metasift.networks import load

    spare_inputs("--out", out, model)
    network = load(model)
    frame = table_for(network, table, reading)
    posteriors = network.posteriors(target, frame)
    truth = network.encode(frame).codes[network.position(target)]
    if (known := truth >= 0).any():
        wrong = posteriors.to_numpy().argmax(axis=1) != truth
        note(f"error {wrong[known].mean():.1%} on the {known.sum():,} rows with a {target}")
    frame[f"predicted {target}"] = posteriors.idxmax(axis=1)
    frame = frame.assign(**{f"P({target}={s})": p.round(6) for s, p in posteriors.items()})
    write_csv(frame, out)


@click.command()
@model_argument
@click.option("--rows", type=click.IntRange(1, 2_000_000), default=1000, help="How many [1000].")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the random draws [0].")
@csv_out
def sample(model: str, rows: int, seed: int, out: str) -> None:
    """Draw synthetic rows from a model."""
    from metasift.networks import load

    spare_inputs("--out", out, model)
    write_csv(load(model).sample(rows, seed), out)
