"""`metasift retrain`"""

from collections.abc import Sequence
from typing import Any

import click
import msgspec

from metasift.cli._store import MODEL, existing_sifter
from metasift.cli._terminal import echo_json, echo_table, moment
from metasift.cli.options import with_settings
from metasift.config.settings import Settings


@click.group("retrain")
def command() -> None:
    """Start a retraining, roll one back, or read their log."""


@command.command()
@click.option(
    "--action",
    type=click.Choice(["reweigh", "context", "relearn"]),
    default="relearn",
    help="The level to retrain [relearn].",
)
@click.option("--where", metavar="FIELD=VALUE", help="The context [the one with most errors].")
@with_settings("state", *MODEL)
def start(action: str, where: str | None, settings: Settings) -> None:
    """Put a retrained candidate on trial. It takes over only if it wins."""
    attribute, equals, value = (where or "").partition("=")
    if where and not (equals and action == "context"):
        raise click.UsageError("--where takes FIELD=VALUE, and goes with --action context")
    with existing_sifter(settings) as sifter:
        _echo([sifter.retrain(action, (attribute, value) if where else None)])


@command.command()
@with_settings("state", *MODEL)
def rollback(settings: Settings) -> None:
    """Undo the last adopted retraining, keeping the labels since."""
    with existing_sifter(settings) as sifter:
        _echo([sifter.rollback()])


@command.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@with_settings("state")
def log(as_json: bool, settings: Settings) -> None:
    """Show the last 200 retrainings, also while the daemon runs."""
    from metasift.storage import retrainings
    from metasift.storage.store import Store

    with Store.reader(settings.state) as store:
        entries = msgspec.to_builtins(retrainings.latest(store))
    (echo_json if as_json else _echo)(entries)


def _echo(entries: Sequence[dict[str, Any]]) -> None:
    rows = [
        (
            moment(e["at"]),
            e["action"],
            e["result"],
            _loss(e["live_loss"]),
            _loss(e["candidate_loss"]),
            e["cause"],
        )
        for e in entries
    ]
    echo_table([("Time", "Action", "Result", "Live loss", "Candidate", "Cause"), *rows], "<<<>><")


def _loss(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
