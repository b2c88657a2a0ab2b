"""`metasift run`: the daemon."""

import click

from metasift.cli.options import DECIDING, FIELDS, with_settings
from metasift.config.settings import Settings


@click.command()
@with_settings("state", "http.host", "http.port", "follow.files", *DECIDING, *FIELDS)
def command(settings: Settings) -> None:
    """Run the daemon: HTTP, the dashboard, and Kafka or files if set.

    With no settings it listens on 127.0.0.1:8470 and needs no broker. SIGTERM or Ctrl-C lets it
    finish the work it has taken.
    """
    from metasift.cli._daemon import daemon_process

    with daemon_process() as stop:
        from metasift.daemon.service import serving

        with serving(settings):
            stop.wait()
