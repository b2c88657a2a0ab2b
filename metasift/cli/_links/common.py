"""What the commands that read visits share."""

from typing import TYPE_CHECKING

import click

from metasift.cli._reading import with_reading
from metasift.cli._terminal import Complaints
from metasift.cli.options import Command, with_settings
from metasift.config.reading import Reading
from metasift.config.settings import Settings

if TYPE_CHECKING:
    from metasift.links.read import VisitReader


def with_visit_files(*more_settings: str) -> Command:
    """Pass a command `files`, `settings` and `reading`."""
    names = ("links.page_field", "links.session_field", "fields.ts", "fields.ignore")

    def decorate(command: Command) -> Command:
        command = with_settings(*names, *more_settings)(with_reading()(command))
        return click.argument("files", nargs=-1, metavar="[FILE]...")(command)

    return decorate


def visit_reader(settings: Settings, reading: Reading) -> "VisitReader":
    from metasift.links.read import VisitReader

    complaints = Complaints()
    return VisitReader(settings, reading, lambda bad: complaints.add(bad.origin, bad.reason))
