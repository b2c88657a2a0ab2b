"""`metasift contexts`: which values of an attribute behave alike."""

from typing import TYPE_CHECKING, Any

import click

from metasift.cli._examples import examples, rows_option
from metasift.cli._reading import with_reading
from metasift.cli._terminal import echo_json, echo_table, percent, printable
from metasift.cli.options import FIELDS, with_settings
from metasift.config.reading import Reading
from metasift.config.settings import Settings
from metasift.errors import InputError

if TYPE_CHECKING:
    from metasift.metanet.experts.mining.closeness import Closeness

MOST_FIELDS, NEAREST = 5, 3


@click.command()
@click.argument("file", required=False)
@click.option("--by", metavar="FIELD", multiple=True, help="An attribute to compare; repeatable.")
@rows_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@with_settings("state", *FIELDS)
@with_reading()
def command(
    file: str | None,
    by: tuple[str, ...],
    rows: int,
    as_json: bool,
    settings: Settings,
    reading: Reading,
) -> None:
    """Show which contexts behave alike, in FILE or else in the store's precedents."""
    from metasift.metanet.experts.mining.closeness import closeness, context_fields

    messages = examples(file, settings, reading, rows)
    fields = list(by) or context_fields(messages)
    if not fields:
        raise InputError("no attribute sorts the messages into three or more groups")
    if not by and len(fields) > MOST_FIELDS:
        click.echo(
            printable(f"Also possible with --by: {', '.join(fields[MOST_FIELDS:])}"), err=True
        )
        del fields[MOST_FIELDS:]
    results = [as_data(closeness(messages, field)) for field in fields]
    if as_json:
        echo_json(results)
    for at, result in enumerate([] if as_json else results):
        click.echo(nl=at > 0)
        echo_result(result)


def as_data(found: "Closeness") -> dict[str, Any]:
    groups = []
    for group, size, shares in zip(found.groups, found.sizes, found.shares.tolist(), strict=True):
        ranked = sorted(zip(found.groups, shares, strict=True), key=lambda pair: -pair[1])
        near = {other: share for other, share in ranked if other != group and found.distinct}
        groups.append({"value": group, "messages": size, "closeness": near})
    return {
        "field": found.field,
        "accuracy": found.accuracy,
        "chance": 1 / len(groups),
        "distinct": found.distinct,
        "groups": groups,
    }


def echo_result(result: dict[str, Any]) -> None:
    figures = f"{percent(result['accuracy'])} of the time; chance is {percent(result['chance'])}"
    click.echo(printable(f"{result['field']}: a held-out message is placed rightly {figures}."))
    if not result["distinct"]:
        click.echo("That is no clear gain, so as far as these messages show, all behave alike.")
        return
    rows = []
    for group in result["groups"]:
        nearest = list(group["closeness"].items())[:NEAREST]
        listed = ", ".join(f"{other} {share:.0%}" for other, share in nearest if share >= 0.005)
        rows.append((group["value"], group["messages"], listed))
    echo_table([("value", "messages", "most like"), *rows], "<><")
