"""Messages to study, from a file or from a store's precedents."""

from collections import OrderedDict

import click

from metasift.cli._terminal import Complaints, counted
from metasift.config.reading import Reading
from metasift.config.settings import Settings
from metasift.errors import InputError
from metasift.messages.types import Feedback, Message, Rejected

ROWS = 50_000

rows_option = click.option(
    "--rows",
    type=click.IntRange(1),
    default=ROWS,
    metavar="N",
    help=f"Use the last N messages [{ROWS}].",
)


def messages_in(file: str, settings: Settings, reading: Reading, rows: int = ROWS) -> list[Message]:
    """The last `rows` messages, read as `filter` would. Feedback in the file labels them."""
    from metasift.engine.identity import restates, speaks_of
    from metasift.messages.readers.read import read_events

    messages: OrderedDict[int, Message] = OrderedDict()
    by_id: dict[str, Message] = {}
    early: dict[str, str | None] = {}  # labels that came before their messages
    complaints = Complaints()

    def take(message: Message) -> None:
        earlier = by_id.get(message.id) if message.id else None
        if earlier and restates(message, earlier):
            earlier.label = message.label or earlier.label
            return
        if earlier and earlier.label and speaks_of(earlier, message):  # that was early feedback
            early[message.id] = messages.pop(id(earlier)).label
        message.label = message.label or early.pop(message.id, None)
        messages[id(message)] = by_id[message.id] = message
        if len(messages) > rows:
            by_id.pop(messages.popitem(last=False)[1].id, None)

    for batch in read_events(file, settings, reading):
        for event in batch:
            if isinstance(event, Rejected):
                complaints.add(event.origin, event.reason)
            elif isinstance(event, Message):
                take(event)
            elif isinstance(event, Feedback) and event.id in by_id:
                by_id[event.id].label = event.label
            elif isinstance(event, Feedback):
                early[event.id] = event.label
    if complaints.count:
        click.echo(f"{counted(complaints.count, 'record')} left out.", err=True)
    spellings: dict[str, str] = {}
    for message in messages.values():
        if message.label:
            message.label = spellings.setdefault(message.label.casefold(), message.label)
    return list(messages.values())


def precedents_in(settings: Settings, rows: int) -> list[Message]:
    from metasift.storage.entries import decode_attributes
    from metasift.storage.store import Store

    query = "SELECT id, text, attributes, ts, label FROM precedents ORDER BY label_seq DESC LIMIT ?"
    with Store.reader(settings.state) as store, store.errors():
        found = store.execute(query, (rows,)).fetchall()
    return [
        Message(id_, text, decode_attributes(raw), *rest) for id_, text, raw, *rest in found[::-1]
    ]


def examples(file: str | None, settings: Settings, reading: Reading, rows: int) -> list[Message]:
    found = messages_in(file, settings, reading, rows) if file else precedents_in(settings, rows)
    if not found:
        raise InputError(
            f"{file} has no messages" if file else f"{settings.state} has no labels yet"
        )
    return found


def labelled(messages: list[Message], settings: Settings) -> list[Message]:
    if found := [message for message in messages if message.label]:
        return found
    fields = ", ".join(list(dict.fromkeys(n for m in messages[:100] for n in m.attributes))[:50])
    raise InputError(
        f"no message has a {settings.fields.label!r}; give --label-field one of: {fields}"
    )
