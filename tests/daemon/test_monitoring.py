import json
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from metasift.daemon.demo.desk import tickets
from metasift.daemon.demo.feeder import Feeder
from metasift.daemon.metrics import MOST_ROUTES
from metasift.messages.types import Message
from tests.daemon.harness import held, running, wait_for

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
needs_prometheus = pytest.mark.skipif(
    not (shutil.which("promtool") and shutil.which("prometheus")),
    reason="install Prometheus, which brings promtool",
)


def samples(daemon):
    families = text_string_to_metric_families(daemon.client.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def promtool(*arguments, stdin=None):
    done = subprocess.run(["promtool", *arguments], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder, parts = tmp_path_factory.mktemp("demo"), [lambda worker: Feeder(worker, 50, 0)]
    with running(folder, {"capacity": "urgent=125/10s"}, parts=parts) as daemon:
        wait_for(lambda: daemon.client.get("/v1/status").json()["contexts"])
        yield daemon


def test_every_source_is_counted_once(daemon):
    daemon.client.post("/v1/messages", json=[{"id": "a"}, {"id": "a"}, 5])
    daemon.worker.submit([Message("b")]).result()
    daemon.client.post("/v1/feedback", json={"id": "a", "label": "x"})
    found = samples(daemon)
    assert found["metasift_decisions_total", "unsure"] == 2
    assert found["metasift_labels_total",] == found["metasift_dead_letters_total",] == 1
    assert found["metasift_http_requests_total", "200", "POST /v1/messages"] == 1
    assert found["metasift_efficiency_state", "unknown"] == 1
    assert ("metasift_error_ratio",) not in found

    with held(daemon.worker):
        daemon.worker.submit([Message("c")])
        found = samples(daemon)
    assert (found["metasift_queued_events",], found["metasift_labels_total",]) == (1, 1)


def test_the_number_of_series_is_capped(tmp_path):
    with running(tmp_path, {"min_confidence": 0}) as daemon:
        kinds = [{"text": f"w{i}", "shop": f"s{i}", "label": f'"{i}\\'} for i in range(300)]
        daemon.client.post("/v1/feedback", json=kinds * 2)
        for number in range(100):
            daemon.client.get(f"/v1/decisions/{number}" if number % 2 else f"/{number}")
        found = samples(daemon)
    routes = {key[1]: n for key, n in found.items() if key[0] == "metasift_decisions_total"}
    assert (len(routes), sum(routes.values())) == (MOST_ROUTES + 1, 600)
    assert len(found) < 320


def test_the_manual_names_every_metric(demo):
    names = re.findall(r"# TYPE (metasift_\w+)", demo.client.get("/metrics").text)
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    assert [name for name in names if name not in manual] == []


@needs_prometheus
def test_promtool_accepts_the_metrics_the_settings_and_the_alerts(demo):
    text = demo.client.get("/metrics").text
    promtool("check", "metrics", stdin=text)
    promtool("check", "config", DEPLOY / "prometheus/prometheus.yml")
    promtool("test", "rules", DEPLOY / "prometheus/alerts.test.yml")
    for name in re.findall(r"metasift_\w+", (DEPLOY / "prometheus/alerts.yml").read_text()):
        assert re.search(rf"^{name}[ {{]", text, re.MULTILINE), name


@contextmanager
def prometheus(folder, target):
    """Yields a function that runs a query."""
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    config |= {"global": {"scrape_interval": "500ms"}, "rule_files": []}
    config["scrape_configs"][0]["static_configs"] = [{"targets": [target]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = ["prometheus", "--config.file=prometheus.yml", f"--web.listen-address={address}"]
    command += ["--storage.tsdb.path=data", "--log.level=error"]

    def query(expression):
        assert server.poll() is None
        with suppress(httpx.TransportError):
            response = client.get("/api/v1/query", params={"query": expression})
            assert response.status_code in (200, 503), response.text
            return response.is_success and response.json()["data"]["result"]

    client = httpx.Client(base_url=f"http://{address}", trust_env=False)
    with client, subprocess.Popen(command, cwd=folder) as server:
        try:
            yield query
        finally:
            server.kill()


@needs_prometheus
def test_every_grafana_query_finds_data(demo, tmp_path):
    dashboard = json.loads((DEPLOY / "grafana/metasift.json").read_text())
    expressions = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    variable = dashboard["templating"]["list"][1]["query"]
    expressions.append(re.fullmatch(r"label_values\((\w+), instance\)", variable)[1])
    stream = tickets(seed=1)

    def has_numbers(expression):
        demo.client.post("/v1/messages", json={"text": next(stream)["text"]})
        series = query(expression.replace("$instance", ".+").replace("$__rate_interval", "1m"))
        return series and all(each["value"][1] != "NaN" for each in series)

    with prometheus(tmp_path, demo.url.removeprefix("http://")) as query:
        for expression in expressions:
            print(expression)
            wait_for(lambda expression=expression: has_numbers(expression), 60)
