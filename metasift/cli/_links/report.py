"""`metasift links report`."""

from pathlib import Path

import click

from metasift.cli._links.common import visit_reader, with_visit_files
from metasift.cli._outputs import spare_inputs
from metasift.cli._terminal import echo_json, echo_table, printable
from metasift.config.reading import Reading
from metasift.config.settings import Settings
from metasift.links.advice.page import as_html
from metasift.links.advice.report import Report, Section, report_on
from metasift.links.advice.traffic import Traffic

IN_CONTEXT = 3  # changes of each kind that the terminal shows for a context


@click.command()
@with_visit_files("state")
@click.option("--links", "links_file", metavar="FILE", help="The site's links: source, target.")
@click.option("--top", type=click.IntRange(1, 1000), default=10, help="Changes of each kind [10].")
@click.option("--html", type=click.Path(dir_okay=False), help="Also write a page with the graphs.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def report(
    files: tuple[str, ...],
    settings: Settings,
    reading: Reading,
    links_file: str | None,
    top: int,
    html: str | None,
    as_json: bool,
) -> None:
    """Show how visitors move, and which links to add, promote or demote.

    Reads the files ("-" is standard input), or without any the visits that the daemon has stored.
    """
    from metasift.links.read import read_links
    from metasift.links.stored import stored_traffic
    from metasift.storage.store import Store

    spare_inputs("--html", html, links_file, *files)
    known = read_links(links_file, settings) if links_file else None
    reader = visit_reader(settings, reading)
    if files:
        traffic = Traffic(settings.links.sessions)
        for visits in reader.read(files):
            traffic.add(visits)
    else:
        with Store.reader(settings.state) as store:
            traffic = stored_traffic(store, settings.links, settings.links.stored_visits)
    found = report_on(traffic, top, known, reader.left_out)
    if html:
        Path(html).write_text(as_html(found), encoding="utf-8")
    if as_json:
        echo_json(found)
    else:
        _print(found, top)
        click.echo(f"\nThe graphs are in {html}." if html else "\n--html FILE draws the graphs.")


def _print(found: Report, top: int) -> None:
    click.echo(found.summary())
    for section in found.sections:
        click.secho(f"\n== {printable(section.title())} ({section.clicks:,} clicks)", bold=True)
        _print_section(section, top if section.field is None else min(top, IN_CONTEXT))


def _print_section(section: Section, top: int) -> None:
    if section.links:
        click.echo("\nBusiest links")
        rows = [(link.clicks, f"{link.source} -> {link.target}") for link in section.links[:top]]
        echo_table([("clicks", "link"), *rows], "><")
    for heading, times, changes in section.advice():
        if changes:
            click.echo(f"\n{heading}")
            header = ("clicks saved", times.lower(), "direct", "link")
            lines = [
                (c.clicks_saved, c.times, c.direct_clicks, f"{c.source} -> {c.target}")
                for c in changes[:top]
            ]
            echo_table([header, *lines], ">>><")
