"""`metasift labels`"""

from collections.abc import Sequence

import click

from metasift.cli._store import MODEL, existing_sifter
from metasift.cli._terminal import echo_json, echo_table, printable
from metasift.cli.options import with_settings
from metasift.config.settings import Settings

ELSEWHERE = "Rules, settings and senders that use an old name need changing too."


@click.group("labels")
def command() -> None:
    """List, rename and merge labels."""


@command.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@with_settings("state")
def list_(as_json: bool, settings: Settings) -> None:
    """Show each label and how many precedents it has."""
    from metasift.storage.store import Store

    query = "SELECT label, count(*) FROM precedents GROUP BY label ORDER BY 2 DESC, 1"
    with Store.reader(settings.state) as store, store.errors():
        counts = dict(store.execute(query))
    if as_json:
        echo_json(counts)
    else:
        echo_table([("Label", "Precedents"), *counts.items()])


@command.command()
@click.argument("old")
@click.argument("new")
@with_settings("state", *MODEL)
def rename(old: str, new: str, settings: Settings) -> None:
    """Give a label a new name, in the store and in the model."""
    from metasift.engine import relabel

    with existing_sifter(settings) as sifter:
        relabel.rename(sifter, old, new)
    click.echo(printable(f"Renamed {old} to {new}. {ELSEWHERE}"))


@command.command()
@click.argument("labels", nargs=-1, required=True, metavar="LABEL...")
@click.argument("into")
@with_settings("state", *MODEL)
def merge(labels: Sequence[str], into: str, settings: Settings) -> None:
    """Make one label of several. INTO may be an existing label or a new one."""
    from metasift.engine import relabel

    with existing_sifter(settings) as sifter:
        relabel.merge(sifter, labels, into)
    click.echo(printable(f"Merged {', '.join(labels)} into {into}. {ELSEWHERE}"))
