"""`metasift links`: the commands for websites."""

import click

from metasift.cli._links.evaluate import evaluate
from metasift.cli._links.follow import follow
from metasift.cli._links.profile import profile
from metasift.cli._links.report import report


@click.group(commands=[follow, evaluate, report, profile])
def command() -> None:
    """Suggest links for a website's visitors, and advise on its structure."""
