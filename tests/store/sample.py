"""Makes the sample store of this release: python -m tests.store.sample VERSION"""

import gzip
import json
import sys
import tempfile
from pathlib import Path

import msgspec

from metasift import Sifter
from tests.commands import as_lines, metasift
from tests.streams import tickets, unlabelled, with_late_labels

RELEASED = Path(__file__).parent / "released"
RULE = 'IF text CONTAINS "lawyer" THEN legal 0.9\n'


def make(version, folder):
    """Synthetic tickets, and something in each table that users can fill."""
    (folder / "desk.rules").write_text(RULE)
    state, records = folder / "state", tickets(300, noise=0.05)
    events = with_late_labels(records) + list(map(unlabelled, tickets(5, prefix="open")))
    events += [{"id": "m1", "label": "account"}, {"id": "m2", "label": None}]
    events += [{"id": "early", "label": "outage"}, ["no record"]]
    flags = "--state", state, "--rules", folder / "desk.rules", "--capacity", "billing=50/1h"
    printed = metasift("filter", *flags, input=as_lines(events)).stdout
    metasift("retrain", "start", "--state", state)
    metasift("regimes", "name", 1, "daytime", "--state", state)
    metasift("backup", folder / "backup.db", "--state", state)
    with Sifter(state, read_only=True) as sifter:
        totals = {name: sifter.status()[name] for name in ("decisions", "precedents", "routes")}
    expected = {"decisions": list(map(json.loads, printed.splitlines())), "totals": totals}
    expected["export"] = list(
        map(json.loads, metasift("export", "--state", state).stdout.splitlines())
    )
    (RELEASED / f"{version}.db.gz").write_bytes(gzip.compress((folder / "backup.db").read_bytes()))
    (RELEASED / f"{version}.json.gz").write_bytes(gzip.compress(msgspec.json.encode(expected)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        make(sys.argv[1], Path(name))
