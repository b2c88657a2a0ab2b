"""The demo's settings: a temporary store, the desk's rules, and a limit on urgent tickets."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from metasift.config.http import Http
from metasift.config.settings import Settings
from metasift.daemon.demo.desk import RULES


@contextmanager
def demo_settings(http: Http, rate: float) -> Iterator[Settings]:
    """Only `http` is the user's: the demo must never reach their store, files or broker."""
    with TemporaryDirectory(prefix="metasift-demo-") as folder:
        rules = Path(folder, "desk.rules")
        rules.write_text(RULES, encoding="utf-8")
        yield Settings(
            state=str(Path(folder, "state")),
            rules=str(rules),
            # Room for a quarter of the traffic: plenty while calm, too little in an incident.
            capacity=(f"urgent={max(1, round(rate * 10 / 4))}/10s",),
            http=http,
        )
