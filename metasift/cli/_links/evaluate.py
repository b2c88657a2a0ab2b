"""`metasift links evaluate`."""

import click

from metasift.cli._links.common import visit_reader, with_visit_files
from metasift.cli._startup import load_engine
from metasift.cli._terminal import echo_json, echo_table
from metasift.config.reading import Reading
from metasift.config.settings import Settings
from metasift.errors import InputError


@click.command()
@with_visit_files()
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
def evaluate(files: tuple[str, ...], settings: Settings, reading: Reading, as_json: bool) -> None:
    """Score the suggestions on past visits, beside popularity and first-order Markov."""
    load_engine()
    from metasift.links import evaluation

    batches = visit_reader(settings, reading).read(files or ["-"])
    found = evaluation.evaluate(batches, settings.links)
    if not found.clicks:
        raise InputError(
            f"there is no click to score: {found.visits:,} visits, no two in a session"
        )
    if as_json:
        echo_json(found)
        return
    click.echo(
        f"{found.visits:,} visits, {found.clicks:,} clicks, each scored before it is learned\n"
    )
    header = ("", f"hit rate at {found.suggestions}", f"reciprocal rank at {evaluation.DEPTH}")
    rows = [(s.method, f"{s.hit_rate:.3f}", f"{s.reciprocal_rank:.3f}") for s in found.scores]
    echo_table([header, *rows])
