import json
import logging
from itertools import islice

from click.testing import CliRunner

from metasift.cli.main import main
from metasift.config.http import Http
from metasift.daemon.demo.desk import CALM_TICKETS, INCIDENT_TICKETS, support_desk, tickets
from metasift.daemon.demo.feeder import Feeder
from metasift.daemon.demo.setup import demo_settings
from metasift.daemon.worker import Worker
from metasift.storage.store import Store
from tests.daemon.harness import wait_for


def printed(*arguments):
    result = CliRunner().invoke(main, ["demo", "--print", *arguments], catch_exceptions=False)
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_the_stream_follows_its_seed():
    assert printed("300") == list(support_desk(300)) != printed("300", "--seed", "1")
    assert printed("5", "--labelled") == list(islice(tickets(), 5))


def test_labels_come_late_and_apart_from_their_messages():
    positions = {}
    delays = []
    for record in support_desk(1000):
        if "text" in record:
            assert "label" not in record
            positions[record["id"]] = len(positions)
        else:
            delays.append(len(positions) - positions[record["id"]])
    assert len(positions) == 1000
    assert 400 < len(delays) < 600
    assert min(delays) >= 20


def test_the_demo_shows_a_dip_a_recovery_and_the_old_regime_again(caplog):
    caplog.set_level(logging.INFO, "metasift")
    end = CALM_TICKETS + INCIDENT_TICKETS
    with demo_settings(Http(), rate=80) as settings, Worker(settings) as worker:
        feeder = Feeder(worker, rate=10**6, seed=0)
        feeder.start()
        wait_for(lambda: feeder.status()["tickets"] >= end + 1000)
        feeder.stop()
        with Store.reader(settings.state) as store:
            rows = store.records("SELECT label, regime, route FROM decisions ORDER BY seq")
    right = [row["label"] == ticket["label"] for row, ticket in zip(rows, tickets(), strict=False)]

    def share(start):
        return sum(right[start : start + 100]) / 100

    assert share(CALM_TICKETS - 100) > 0.9
    assert share(CALM_TICKETS) < 0.8
    assert share(end - 100) > 0.9
    assert share(end + 500) > 0.9
    calm, incident, again = (rows[i]["regime"] for i in (CALM_TICKETS - 1, end - 1, end + 999))
    assert calm == again != incident
    assert any(row["route"] == "deferred" for row in rows)
    assert f"opens regime {incident}" in caplog.text
    assert f"recognises regime {calm}" in caplog.text
