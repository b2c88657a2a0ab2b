"""`metasift deferred`"""

from collections.abc import Sequence

import click
import msgspec

from metasift.cli._store import existing_sifter
from metasift.cli._terminal import echo_table, moment, percent
from metasift.cli.options import with_settings
from metasift.config.settings import Settings

EXCERPT = 60


@click.group("deferred")
def command() -> None:
    """List and release the messages that a capacity held back."""


@command.command("list")
@click.option("--limit", type=click.IntRange(1, 2**62), default=50, metavar="N", help="[50]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON lines, with whole texts.")
@with_settings("state")
def list_(limit: int, as_json: bool, settings: Settings) -> None:
    """Show the oldest deferred messages, also while the daemon runs."""
    from metasift.storage.store import Store

    with Store.reader(settings.state) as store:
        query = "SELECT id, at, label, confidence, text FROM deferred ORDER BY seq LIMIT ?"
        held = store.records(query, (limit,))
        (count,) = store.execute("SELECT count(*) FROM deferred").fetchone()
    if as_json:
        click.echo(msgspec.json.Encoder().encode_lines(held), nl=False)
        return
    rows = [
        (m["id"], moment(m["at"]), m["label"], percent(m["confidence"]), m["text"][:EXCERPT])
        for m in held
    ]
    if rows:
        echo_table([("Id", "Time", "Label", "Confidence", "Text"), *rows], "<<<><")
    click.echo(f"{len(held):,} of {count:,} deferred messages.")


@command.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--all", "everything", is_flag=True, help="Every deferred message.")
@with_settings("state")
def release(ids: Sequence[str], everything: bool, settings: Settings) -> None:
    """Let deferred messages through, and print their decisions."""
    if bool(ids) == everything:
        raise click.UsageError("give either the ids of deferred messages or --all")
    with existing_sifter(settings) as sifter:
        if everything:
            ids = [id_ for (id_,) in sifter.store.execute("SELECT id FROM deferred ORDER BY seq")]
        released = sifter.release(ids)
    click.echo(msgspec.json.Encoder().encode_lines(released), nl=False)
    if skipped := len(ids) - len(released):
        click.echo(f"{skipped:,} of them were not deferred.", err=True)
