"""What the `rules` subcommands have in common."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from metasift.cli._terminal import printable
from metasift.cli.options import Command
from metasift.config.text import read_text

if TYPE_CHECKING:
    from metasift.messages.types import Message
    from metasift.metanet.experts.conditions import Condition
    from metasift.metanet.experts.statements import Rulebook, Statement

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


def note_strangers(
    asked: "Iterable[Condition | None]",
    rulebook: "Rulebook",
    sample: "Sequence[Message]",
    label: str,
) -> None:
    """Name the fields of a question that nothing tells of: they are likely to be mistyped."""
    from metasift.metanet.experts.conditions import fold, tests_of
    from metasift.metanet.experts.reconcile.joint import as_condition

    said = [statement.condition for statement in rulebook.statements]
    said += [as_condition(c.target, label) for each in rulebook.statements for c in each.claims]
    known = {fold(test.field) for condition in said for test in tests_of(condition)}
    sampled = {fold(name) for row in sample for name in (*row.attributes, "text", label)}
    fields = (test.field for condition in asked if condition for test in tests_of(condition))
    for field in dict.fromkeys(fields):
        if fold(field) not in known | sampled:
            note = f"no statement names the field {field!r}; they name: {', '.join(sorted(known))}"
            click.echo(printable(note), err=True)


def note_doubts(statements: "Sequence[Statement]", trusts: Sequence[float]) -> None:
    doubted = [trust < s.confidence / 2 for s, trust in zip(statements, trusts, strict=True)]
    if sum(doubted) > len(doubted) / 2:
        click.echo(
            "Most statements lost over half their trust: they are contradicted, or name too many "
            "fields for random trees. For classes, `rules reconcile --method iterative` takes any "
            "number of fields.",
            err=True,
        )


def echo_draws(effective: float, draws: int) -> None:
    click.echo(f"\nEffective sample size: {effective:,.0f} of {draws:,} draws.")
    if effective < FEW_DRAWS:
        click.echo("That is few, so the figures are rough. Try more --draws, or fewer --leaves.")
