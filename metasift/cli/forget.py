"""`metasift forget`"""

from collections.abc import Sequence

import click

from metasift.cli._store import MODEL, existing_sifter
from metasift.cli.options import with_settings
from metasift.config.settings import Settings
from metasift.errors import NotFoundError


@click.command("forget")
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@with_settings("state", *MODEL)
def command(ids: Sequence[str], settings: Settings) -> None:
    """Erase messages from the disk and the model. Backups and exports are not touched."""
    from metasift.daemon.forget import forget

    with existing_sifter(settings) as sifter:
        unknown = forget(sifter, ids)
    click.echo(f"Forgot {len(ids) - len(unknown):,} of {len(ids):,} ids.")
    if unknown:
        raise NotFoundError(f"nothing is stored under {', '.join(map(repr, unknown))}")
