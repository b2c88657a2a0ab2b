import numpy as np
import pytest

from metasift.daemon.dashboard.recorder import percentile
from metasift.daemon.metrics import BUCKETS
from metasift.storage import history
from metasift.storage.history import DAY, HOUR, Sample
from metasift.storage.store import Store
from tests.daemon.harness import feed_desk, running, wait_for
from tests.streams import tickets, unlabelled

NOW = 20_000 * DAY


def test_every_resolution_adds_counts_keeps_peaks_and_ends_on_the_latest():
    with Store(None) as store:
        history.add(store, Sample(NOW, 3, 1, 2, 0.5, 0.4, 0.1, 9, 0.2, 0.7, 1))
        history.add(store, Sample(NOW + 1, 4, 0, 1, 0.25, 0.2, 0.3, 5, None, 0.9, 2))
        for seconds in 60, DAY, 30 * DAY:
            (merged,) = history.latest(store, seconds, NOW + 2)[2]
            assert merged == Sample(merged.start, 7, 1, 3, 0.75, 0.4, 0.3, 9, None, 0.9, 2)


def test_old_rows_go_and_a_chart_has_few_points():
    with Store(None) as store:
        for at in range(NOW - 40 * DAY, NOW, 1200):
            history.add(store, Sample(at, decisions=1))
        kept = dict(store.execute("SELECT step, count(*) FROM history GROUP BY step"))
        assert kept == {2: 4, 60: 73, 1800: 1441}
        since, width, samples = history.latest(store, 7 * DAY, NOW)
        assert (since, width, len(samples)) == (NOW - 7 * DAY, HOUR, 168)
        assert {sample.decisions for sample in samples} == {3}
        assert history.first(store) == NOW - 30 * DAY - 1800


def test_a_young_history_knows_its_first_second():
    with Store(None) as store:
        assert history.first(store) is None
        history.add(store, Sample(NOW + 1234, decisions=1))
        assert history.first(store) == NOW + 1234


def test_percentiles_lie_in_the_bucket_that_holds_them():
    def of(*seconds):
        counts = [sum(each <= bound for each in seconds) for bound in (*BUCKETS, np.inf)]
        return percentile(np.array(counts, float), 0.99)

    assert of() == 0
    assert 0.0025 < of(*[0.003] * 200, 5) <= 0.005
    assert 0.25 < of(*[0.003] * 50, 0.3) <= 0.5
    assert of(60) == BUCKETS[-1]


def test_history_survives_a_restart_and_counts_each_message_once(tmp_path):
    def total(daemon, name):
        return sum(sample[name] for sample in daemon.client.get("/v1/history").json()["samples"])

    with running(tmp_path) as daemon:
        feed_desk(daemon, 300)
    with running(tmp_path) as daemon:
        daemon.client.post("/v1/messages", json=[*map(unlabelled, tickets(5))])
        wait_for(lambda: total(daemon, "requests"))
        assert (total(daemon, "decisions"), total(daemon, "requests")) == (305, 1)
        status = daemon.client.get("/v1/status").json()
        assert total(daemon, "labels") == status["label_changes"] > 0
        last = daemon.client.get("/v1/history").json()["samples"][-1]
        assert last["error"] == pytest.approx(status["efficiency"]["error"], abs=0.02)
        assert last["request_seconds"] > 0


def test_an_idle_daemon_records_nothing(tmp_path):
    with running(tmp_path):
        pass
    with Store.reader(tmp_path / "state") as store:
        assert history.first(store) is None
