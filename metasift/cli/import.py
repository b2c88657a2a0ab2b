"""`metasift import`"""

from collections import Counter
from collections.abc import Sequence

import click

from metasift.cli._reading import MESSAGES, with_reading
from metasift.cli._store import MODEL, keeping_sifter
from metasift.cli._terminal import Complaints, counted
from metasift.cli.options import FIELDS, with_settings
from metasift.config.reading import Reading
from metasift.config.settings import Settings
from metasift.messages.types import Receipt, Rejected


@click.command("import")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@with_settings("state", *MODEL, *FIELDS)
@with_reading(*MESSAGES)
def command(files: Sequence[str], settings: Settings, reading: Reading) -> None:
    """Learn the labelled messages of an export or any other file, without routing them."""
    from metasift.engine.transfer import read_precedents

    counts: Counter[str] = Counter()
    complaints = Complaints()
    with keeping_sifter(settings) as sifter:
        before = sifter.status()["precedents"]
        for file in files:
            for batch in read_precedents(file, settings, reading):
                for outcome in sifter.process(batch, file):
                    if isinstance(outcome, Rejected):
                        complaints.add(outcome.origin, outcome.reason)
                    elif isinstance(outcome, Receipt):
                        counts[outcome.status] += 1
        if counts["learned"] > before:  # only deciding them tells how far to trust each source
            sifter.rebuild()
    summary = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    click.echo(f"Imported: {summary or 'nothing'}.")
    if complaints.count:
        raise click.ClickException(
            f"{counted(complaints.count, 'record')} refused; see `metasift dead-letters list`"
        )
