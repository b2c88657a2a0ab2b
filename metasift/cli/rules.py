"""`metasift rules`: work with expert statements."""

import click

from metasift.cli._rules import apply, ask, check, mine, reconcile, report


@click.group(commands=[each.command for each in (check, apply, reconcile, ask, mine, report)])
def command() -> None:
    """Check, reconcile and mine rules, and see how they do."""
