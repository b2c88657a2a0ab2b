"""`metasift links profile`."""

import click

from metasift.cli._net.common import assignments
from metasift.cli._outputs import spare_inputs
from metasift.cli._reading import TABLE, with_reading
from metasift.cli._terminal import echo_json, echo_table
from metasift.config.reading import Reading


@click.command()
@click.argument("table")
@click.argument("user", required=False)
@click.option(
    "--columns",
    nargs=3,
    default=("user", "item", "rating"),
    metavar="USER ITEM RATING",
    help="The names of these three columns.",
)
@click.option("--context", multiple=True, metavar="COLUMN", help="Part of the situation.")
@click.option("--trait", "traits", multiple=True, metavar="COLUMN", help="Describes the user.")
@click.option("--given", multiple=True, metavar="COLUMN=VALUE", help="The situation to rank for.")
@click.option("--top", type=click.IntRange(1), default=10, help="Items and users to list [10].")
@click.option("--out", metavar="FILE", help="Save the metanetwork: .json, .bif or .svg.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@with_reading(*TABLE)
def profile(
    table: str,
    user: str | None,
    columns: tuple[str, str, str],
    context: tuple[str, ...],
    traits: tuple[str, ...],
    given: tuple[str, ...],
    top: int,
    out: str | None,
    as_json: bool,
    reading: Reading,
) -> None:
    """Rank items for a USER in a situation, from a TABLE of ratings, and name similar users.

    Without USER, for a newcomer; --given may then name their traits too.
    """
    from metasift.links.profiles.profiles import Profiles
    from metasift.messages.readers.frame import read_table
    from metasift.metanet.network.frames import match_columns
    from metasift.networks import save

    spare_inputs("--out", out, table)
    named = [*columns, *context, *traits]
    situation = assignments(given, named, "--given")
    ratings = read_table(table, reading, lambda name: bool(match_columns([name], columns[:2])))
    spelled = match_columns(list(ratings.columns), named)
    ratings = ratings.rename(columns={column: name for name, column in spelled.items()})
    profiles = Profiles(ratings, *columns, context, traits)
    if user is None:
        found = profiles.newcomer(traits={t: situation.pop(t) for t in traits if t in situation})
    else:
        found = profiles.of(user)
    items = found.rank(situation)[:top].to_dict()
    similar = profiles.similar(found, top + 1).drop([user], errors="ignore")[:top].to_dict()
    if out:
        save(found.metanetwork, out)
    if as_json:
        echo_json({"items": items, "similar": similar})
        return
    echo_table([(columns[1], "P(liked)"), *((name, f"{p:.3f}") for name, p in items.items())])
    click.echo()
    echo_table([("similar user", "distance"), *((name, f"{d:.3f}") for name, d in similar.items())])
