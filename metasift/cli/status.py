"""`metasift status`"""

from typing import Any

import click

from metasift.cli._terminal import echo_json, echo_table, moment, percent
from metasift.cli.options import with_settings
from metasift.config.settings import Settings

LISTED = 8


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@with_settings("state", "capacity")
def command(as_json: bool, settings: Settings) -> None:
    """Show what the store holds and how well the model does, also while the daemon runs."""
    from metasift.engine.sifter import Sifter

    with Sifter(settings.state, settings, read_only=True) as sifter:
        store = sifter.store
        assert store.path is not None
        status = sifter.status() | {
            "store": str(store.path),
            "bytes": sum(f.stat().st_size for f in store.path.parent.glob(f"{store.path.name}*")),
            "deferred": store.execute("SELECT count(*) FROM deferred").fetchone()[0],
        }
    if as_json:
        echo_json(status)
    else:
        echo_table(_rows(status), "<")


def _rows(status: dict[str, Any]) -> list[tuple[str, object]]:
    efficiency, regime = status["efficiency"], status["regime"]
    routes = sorted(status["routes"].items(), key=lambda route: -route[1])
    return [
        ("Store", f"{status['store']} ({status['bytes'] / 1e6:,.1f} MB)"),
        ("Decisions", status["decisions"]),
        ("Routes", _listed([f"{name} {count:,}" for name, count in routes])),
        ("Precedents", status["precedents"]),
        ("Classes", _listed(status["classes"])),
        ("Last label", moment(status["last_label_at"])),
        ("Recent error", percent(efficiency["error"])),
        ("Efficiency", f"{efficiency['state']}: {efficiency['reason']}"),
        ("Regime", regime["name"] or regime["number"]),
        ("Retrainings", _listed([f"{n} {result}" for result, n in status["retrainings"].items()])),
        ("Deferred", status["deferred"]),
        ("Waiting labels", status["waiting_labels"]),
        ("Dead letters", status["dead_letters"]["kept"]),
    ]


def _listed(items: list[str]) -> str:
    more = f" and {len(items) - LISTED:,} more" if len(items) > LISTED else ""
    return ", ".join(items[:LISTED]) + more or "none"
