"""`metasift filter`"""

import sys
from collections.abc import Sequence

import click
import msgspec

from metasift.cli._reading import MESSAGES, with_reading
from metasift.cli._startup import load_engine
from metasift.cli._terminal import Complaints
from metasift.cli.options import DECIDING, FIELDS, with_settings
from metasift.config.reading import Reading
from metasift.config.settings import Settings


@click.command("filter")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@with_settings("state", *DECIDING, *FIELDS)
@with_reading(*MESSAGES)
def command(files: Sequence[str], settings: Settings, reading: Reading) -> None:
    """Decide messages from files or standard input, and learn their labels.

    Prints one JSON line for each message, in order. Feedback prints nothing. A labelled message is
    decided first, then learned. A bad record is kept as a dead letter, and the stream goes on.
    """
    load_engine()
    from metasift.engine.sifter import Sifter
    from metasift.messages.readers.read import read_events

    encode = msgspec.json.Encoder().encode_lines
    events, complaints = 0, Complaints()
    with Sifter(settings.state, settings) as sifter:
        for file in files or ["-"]:
            for batch in read_events(file, settings, reading):
                decisions, refusals = sifter.screen(batch, "stdin" if file == "-" else file)
                sys.stdout.buffer.write(encode(decisions))
                sys.stdout.buffer.flush()
                events += len(batch)
                for bad in refusals:
                    complaints.add(bad.origin, bad.reason)
                del batch, decisions  # so that the next batch takes the same memory
    if rejected := complaints.count:
        summary = (
            f"{rejected:,} of {events:,} records were refused; see `metasift dead-letters list`"
        )
        if rejected == events:
            raise click.ClickException(f"{summary}. For lines of plain text, use --format log")
        click.echo(summary, err=True)
