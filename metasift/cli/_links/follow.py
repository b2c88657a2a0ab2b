"""`metasift links follow`."""

import sys

import click
import msgspec

from metasift.cli._links.common import visit_reader, with_visit_files
from metasift.cli._startup import load_engine
from metasift.config.reading import Reading
from metasift.config.settings import Settings


class Line(msgspec.Struct, gc=False):
    session: str
    page: str
    suggest: list[str]


@click.command()
@with_visit_files()
def follow(files: tuple[str, ...], settings: Settings, reading: Reading) -> None:
    """Print the likeliest next pages for each visit, knowing only the visits up to it.

    Reads access logs, JSON or CSV, from the files or from standard input.
    """
    load_engine()
    from metasift.links.navigator import Navigator

    navigator, encoder = Navigator(settings.links), msgspec.json.Encoder()
    for visits in visit_reader(settings, reading).read(files or ["-"]):
        pairs = zip(visits, navigator.follow(visits), strict=True)
        lines = [Line(visit.session, visit.page, pages) for visit, pages in pairs]
        sys.stdout.buffer.write(encoder.encode_lines(lines))
        sys.stdout.buffer.flush()
