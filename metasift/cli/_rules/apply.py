"""`metasift rules apply`."""

import click
import msgspec

from metasift.cli._reading import with_reading
from metasift.cli._rules.shared import read_rulebook
from metasift.cli._terminal import Complaints
from metasift.cli.options import FIELDS, with_settings
from metasift.config.reading import Reading
from metasift.config.settings import Settings
from metasift.messages.types import Message, Rejected


@click.command("apply")
@click.argument("file_of_rules", metavar="RULES")
@click.argument("file", default="-")
@with_settings(*FIELDS)
@with_reading()
def command(file_of_rules: str, file: str, settings: Settings, reading: Reading) -> None:
    """For each message in FILE, print the rules that fire and their answers. Nothing is stored."""
    from metasift.messages.readers.read import read_events
    from metasift.metanet.experts.matcher import Matcher, aliases_of
    from metasift.metanet.experts.writer import outcomes

    statements = read_rulebook(file_of_rules).statements
    matcher = Matcher([each.condition for each in statements], aliases_of(settings.fields))
    answers = [{"name": each.title, "outcomes": outcomes(each)} for each in statements]
    complaints, count = Complaints(), 0
    for batch in read_events(file, settings, reading):
        for event in batch:
            if isinstance(event, Rejected):
                complaints.add(event.origin, event.reason)
        messages = [event for event in batch if isinstance(event, Message)]
        lines = []
        for message, holds in zip(messages, matcher.matches(messages).T, strict=True):
            count += 1
            fired = [answers[rule] for rule in holds.nonzero()[0].tolist()]
            lines.append({"id": message.id or str(count), "rules": fired})
        click.echo(msgspec.json.Encoder().encode_lines(lines), nl=False)
    if complaints.count:
        raise SystemExit(1)
