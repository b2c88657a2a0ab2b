"""`metasift restore`"""

from pathlib import Path

import click

from metasift.cli.options import with_settings
from metasift.config.settings import Settings


@click.command("restore")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--replace", is_flag=True, help="Overwrite the store that is there.")
@with_settings("state")
def command(file: Path, replace: bool, settings: Settings) -> None:
    """Check a backup, and make it the store."""
    from metasift.storage.backup import restore

    restore(file, settings.state, replace)
    click.echo(f"Restored {file} to {settings.state}.")
