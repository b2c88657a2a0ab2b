"""`metasift regimes`"""

import click

from metasift.cli._store import existing_sifter
from metasift.cli._terminal import echo_json, echo_table
from metasift.cli.options import with_settings
from metasift.config.settings import Settings


@click.group("regimes")
def command() -> None:
    """List and name the regimes that have been recognised."""


@command.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@with_settings("state")
def list_(as_json: bool, settings: Settings) -> None:
    """Show the remembered regimes, also while the daemon runs."""
    from metasift.engine.sifter import Sifter

    with Sifter(settings.state, settings, read_only=True) as sifter:
        regimes, current = sifter.describe()["regimes"], sifter.status()["regime"]["number"]
    if as_json:
        echo_json(regimes)
        return
    rows = [
        (r["number"], r["name"] or "-", r["labels"], "in force" if r["number"] == current else "")
        for r in regimes
    ]
    echo_table([("Regime", "Name", "Labels", ""), *rows], "><><")


@command.command("name")
@click.argument("number", type=int)
@click.argument("name")
@with_settings("state")
def name_(number: int, name: str, settings: Settings) -> None:
    """Give a regime a name. An empty one removes it."""
    with existing_sifter(settings) as sifter:
        sifter.name_regime(number, name)
