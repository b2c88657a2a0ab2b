"""`metasift rebuild`"""

import click

from metasift.cli._store import MODEL, existing_sifter
from metasift.cli.options import with_settings
from metasift.config.settings import Settings


@click.command("rebuild")
@with_settings("state", *MODEL)
def command(settings: Settings) -> None:
    """Learn the model anew from the labelled messages."""
    with existing_sifter(settings) as sifter:
        sifter.rebuild()
        click.echo(f"Rebuilt the model from {sifter.status()['precedents']:,} precedents.")
