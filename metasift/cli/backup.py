"""`metasift backup`"""

from pathlib import Path

import click

from metasift.cli.options import with_settings
from metasift.config.settings import Settings
from metasift.errors import InputError


@click.command("backup")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--replace", is_flag=True, help="Overwrite FILE if it exists.")
@with_settings("state")
def command(file: Path, replace: bool, settings: Settings) -> None:
    """Copy the store into one file, also while the daemon runs."""
    from metasift.storage.backup import back_up

    if file.is_file() and not replace:
        raise InputError(f"{file} exists; --replace overwrites it")
    back_up(settings.state, file)
    click.echo(f"Backed up to {file} ({file.stat().st_size / 1e6:,.1f} MB).")
