"""`metasift rules mine`."""

from pathlib import Path

import click

from metasift.cli._examples import examples, labelled, rows_option
from metasift.cli._reading import with_reading
from metasift.cli.options import FIELDS, with_settings
from metasift.config.reading import Reading
from metasift.config.settings import Settings
from metasift.errors import InputError


@click.command("mine")
@click.argument("file", required=False)
@click.option("--out", metavar="FILE", help="A new file to write, instead of standard output.")
@click.option("--numeric", is_flag=True, help="The label is a number: predict ranges of it.")
@click.option(
    "--leaves", type=click.IntRange(2, 200), default=12, metavar="N", help="Most rules [12]."
)
@click.option(
    "--min-rows", type=click.IntRange(1), default=10, metavar="N", help="Fewest behind a rule [10]."
)
@click.option(
    "--price",
    type=click.FloatRange(0.01, 1000),
    default=1.0,
    metavar="X",
    help="List answers over X times as likely as an even chance [1].",
)
@rows_option
@with_settings("state", *FIELDS)
@with_reading()
def command(
    file: str | None,
    out: str | None,
    numeric: bool,
    leaves: int,
    min_rows: int,
    price: float,
    rows: int,
    settings: Settings,
    reading: Reading,
) -> None:
    """Write rules that describe the labelled FILE, or else the store's precedents."""
    from metasift.metanet.experts.mining.mine import mine
    from metasift.metanet.experts.mining.tree import Growth
    from metasift.metanet.experts.writer import write_statement

    if out and Path(out).exists():
        raise InputError(f"{out} exists and may hold edited rules; choose another name")
    messages = labelled(examples(file, settings, reading, rows), settings)
    target = settings.fields.label if numeric else None
    mined = mine(messages, Growth(leaves, min_rows, price), target)
    lines = [
        f"# Mined from {len(messages):,} labelled messages. The counts are from those same ones."
    ]
    if not mined:
        lines.append("# No test tells their labels apart better than chance.")
    for statement, matched, hits in mined:
        lines += ["", f"# {matched:,} match; {hits / matched:.0%} have one of these outcomes"]
        lines.append(write_statement(statement))
    with click.open_file(out or "-", "w", encoding="utf-8") as stream:
        stream.write("\n".join(lines) + "\n")
