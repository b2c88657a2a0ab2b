"""`metasift dead-letters`"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click
import msgspec

from metasift.cli._store import existing_sifter
from metasift.cli._terminal import Complaints, counted, echo_table, moment
from metasift.cli.options import DECIDING, FIELDS, with_settings
from metasift.config.settings import Settings
from metasift.errors import InputError, NotFoundError
from metasift.messages.types import Decision, Rejected

if TYPE_CHECKING:
    from metasift.storage.dead_letters import DeadLetter
    from metasift.storage.store import Store

EXCERPT = 60

numbered = click.argument("numbers", nargs=-1, type=int, metavar="[NUMBER]...")
every = click.option("--all", "everything", is_flag=True, help="Every dead letter.")


@click.group("dead-letters")
def command() -> None:
    """List, replay and discard the records that could not be used."""


@command.command("list")
@click.option("--limit", type=click.IntRange(1, 2**62), default=50, metavar="N", help="[50]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON lines, with whole records.")
@with_settings("state")
def list_(limit: int, as_json: bool, settings: Settings) -> None:
    """Show the newest dead letters, also while the daemon runs."""
    from metasift.storage import dead_letters
    from metasift.storage.store import Store

    with Store.reader(settings.state) as store:
        letters, count = dead_letters.newest(store, limit), dead_letters.count(store)
    if as_json:
        for letter in letters:
            raw = letter.raw.decode(errors="backslashreplace")
            click.echo(msgspec.json.encode(letter._asdict() | {"raw": raw}))
        return
    rows = [
        (str(number), moment(at), origin, reason, raw[:EXCERPT].decode(errors="replace"))
        for number, at, origin, reason, raw in letters
    ]
    if rows:
        echo_table([("Number", "Time", "Origin", "Reason", "Record"), *rows], "><")
    click.echo(f"{len(letters):,} of {count:,} dead letters.")


@command.command()
@numbered
@every
@click.option("--record", metavar="JSON", help="Process this in place of one letter.")
@click.option("--learn/--no-learn", default=None, help="Whether to learn the labels they carry.")
@with_settings("state", *DECIDING, *FIELDS)
def replay(
    numbers: Sequence[int],
    everything: bool,
    record: str | None,
    learn: bool | None,
    settings: Settings,
) -> None:
    """Process dead letters again and print their decisions. Those that fail again are kept."""
    from metasift.daemon import letters

    if record is not None and len(numbers) != 1:
        raise click.UsageError("--record takes the place of one letter; give its number")
    complaints = Complaints()
    with existing_sifter(settings) as sifter:
        for letter in _chosen(sifter.store, numbers, everything):
            try:
                outcome = letters.replay(sifter, letter, record, learn)
            except InputError as error:
                outcome = Rejected(str(error))
            if isinstance(outcome, Rejected):
                complaints.add(f"dead letter {letter.number}", outcome.reason)
            elif isinstance(outcome, Decision):
                click.echo(msgspec.json.encode(outcome))
    if complaints.count:
        raise InputError(f"{counted(complaints.count, 'letter')} kept; see --record and --learn")


@command.command()
@numbered
@every
@with_settings("state")
def discard(numbers: Sequence[int], everything: bool, settings: Settings) -> None:
    """Delete dead letters."""
    from metasift.storage import dead_letters

    with existing_sifter(settings) as sifter, sifter.store.transaction():
        chosen = [letter.number for letter in _chosen(sifter.store, numbers, everything)]
        for number in chosen:
            dead_letters.remove(sifter.store, number)
    click.echo(f"Discarded {counted(len(chosen), 'dead letter')}.")


def _chosen(store: "Store", numbers: Sequence[int], everything: bool) -> Iterator["DeadLetter"]:
    from metasift.storage import dead_letters

    if bool(numbers) == everything:
        raise click.UsageError("give either the numbers of dead letters or --all")
    if everything:
        numbers = [number for (number,) in store.execute("SELECT number FROM dead_letters")]
    for number in dict.fromkeys(numbers):
        if (letter := dead_letters.get(store, number)) is None:
            raise NotFoundError(f"there is no dead letter {number}")
        yield letter
