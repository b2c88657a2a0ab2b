"""What the `rules` subcommands have in common."""

from typing import TYPE_CHECKING

import click

from metasift.cli.options import Command
from metasift.config.text import read_text

if TYPE_CHECKING:
    from metasift.metanet.experts.statements import Rulebook

FEW_DRAWS = 100

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
given_option = click.option("--given", metavar="CONDITION", help="Only where this holds.")


def sampling_options(command: Command) -> Command:
    count = click.IntRange(1)
    for option in (
        click.option(
            "--seed", type=click.IntRange(0), default=0, metavar="N", help="For the draws."
        ),
        click.option(
            "--draws", type=count, default=20_000, metavar="N", help="Trees to draw [20000]."
        ),
        click.option(
            "--leaves", type=click.IntRange(1, 64), metavar="N", help="Most leaves of a tree."
        ),
        click.option("--sample", metavar="FILE", help="Messages or rows to weigh in as well."),
    ):
        command = option(command)
    return command


def read_rulebook(file: str) -> "Rulebook":
    from metasift.metanet.experts.parser import parse_rulebook

    return parse_rulebook(read_text(file), file)


def echo_draws(effective: float, draws: int) -> None:
    click.echo(f"\nEffective sample size: {effective:,.0f} of {draws:,} draws.")
    if effective < FEW_DRAWS:
        click.echo("That is few, so the figures are rough. Try more --draws, or fewer --leaves.")
