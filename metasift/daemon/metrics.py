"""What /metrics shows. The number of series is bounded, whatever the traffic holds."""

from collections import Counter as Tally
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import version
from typing import Any

from prometheus_client import Counter, Histogram, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from metasift.daemon.route import Route

MOST_ROUTES = 100
STATES = ("unknown", "steady", "dropped")
RESULTS = ("adopted", "discarded", "rolled back")
OTHER = "(other)"
BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
EFFICIENCY = {
    "error": ("error_ratio", "Share of wrong decisions among the recently labelled"),
    "log_loss": ("log_loss", "Mean log-loss of the recently labelled decisions"),
    "delivered": ("delivered_ratio", "Share of wanted messages that reached their route"),
}


class RequestMetrics:
    """Counts requests by the route's template, never by the path that was asked for."""

    def __init__(self) -> None:
        self._requests = Counter(
            "metasift_http_requests", "Requests answered.", ["operation", "code"], registry=None
        )
        self._seconds = Histogram(
            "metasift_http_request_duration_seconds",
            "Time from a request's headers to its answer.",
            ["operation"],
            buckets=BUCKETS,
            registry=None,
        )
        self._series: dict[tuple[str, int], tuple[Counter, Histogram]] = {}

    def count(self, route: Route | None, status: int, seconds: float) -> None:
        key = f"{route.method} {route.path}" if route else OTHER, status
        if key not in self._series:
            self._series[key] = self._requests.labels(*key), self._seconds.labels(key[0])
        requests, durations = self._series[key]
        requests.inc()
        durations.observe(seconds)

    def collect(self) -> Iterator[Metric]:
        for family in (*self._requests.collect(), *self._seconds.collect()):
            family.samples = [s for s in family.samples if not s.name.endswith("_created")]
            yield family


class SifterMetrics:
    """Turns `Sifter.status()` into families, so every source is counted once, in one place."""

    def __init__(self) -> None:
        # A route keeps its series once it has one, so that no counter ever goes down.
        self._named: set[str] = set()

    def families(self, status: Mapping[str, Any]) -> Iterator[Metric]:
        efficiency, letters = status["efficiency"], status["dead_letters"]
        yield counter("decisions", "Messages decided", self._capped(status["routes"]), "route")
        yield counter("labels", "Labels given, corrected or retracted", status["label_changes"])
        yield counter("review_requests", "Decisions flagged for review", status["flagged"])
        yield counter("dead_letters", "Records that could not be used", letters["total"])
        yield gauge("dead_letters_kept", "Dead letters in the store", letters["kept"])
        yield gauge("rules_refused", "1 while the rules file is bad", bool(status["rules_problem"]))
        yield gauge("waiting_labels", "Labels whose message has not come", status["waiting_labels"])
        yield gauge("precedents", "Labelled messages", status["precedents"])
        yield gauge("classes", "Labels known", len(status["classes"]))
        yield gauge("regime", "Number of the regime in force", status["regime"]["number"])
        last_label = status["last_label_at"]
        yield gauge("last_label_timestamp_seconds", "When the last label came", last_label)
        # A gauge, because a rollback moves a retraining from one result to another.
        results = dict.fromkeys(RESULTS, 0) | status["retrainings"]
        yield gauge("retrainings", "Retrainings so far", results, "result")

        states = {state: state == efficiency["state"] for state in STATES}
        yield gauge("efficiency_state", "1 for the monitor's verdict", states, "state")
        contexts = {f"{each['attribute']}={each['value']}": each for each in status["contexts"]}
        for key, (name, meaning) in EFFICIENCY.items():
            yield gauge(name, meaning, efficiency[key])
            by_context = {context: figures[key] for context, figures in contexts.items()}
            yield gauge(f"context_{name}", f"{meaning}, by context", by_context, "context")

        for key, meaning in ("limit", "a route may take"), ("used", "a route has taken"):
            by_route = {gate["route"]: gate[key] for gate in status["capacity"]}
            yield gauge(f"capacity_{key}", f"Messages {meaning} in its period", by_route, "route")

    def _capped(self, routes: Mapping[str, int]) -> Tally[str]:
        capped: Tally[str] = Tally()
        for route, count in sorted(routes.items(), key=lambda item: -item[1]):
            if len(self._named) < MOST_ROUTES:
                self._named.add(route)
            capped[route if route in self._named else OTHER] += count
        return capped


class Families:
    """A collector of families that are already made."""

    def __init__(self, families: Iterable[Metric]) -> None:
        self._families = list(families)

    def collect(self) -> list[Metric]:
        return self._families


def build_info() -> Metric:
    return gauge("build_info", "The running release", {version("metasift"): 1}, "version")


def counter(name: str, meaning: str, value: Any, label: str | None = None) -> Metric:
    return _family(CounterMetricFamily, name, meaning, value, label)


def gauge(name: str, meaning: str, value: Any, label: str | None = None) -> Metric:
    """`value` is a number, or with `label` a mapping to numbers. None gives no series."""
    return _family(GaugeMetricFamily, name, meaning, value, label)


def _family(
    kind: type[CounterMetricFamily | GaugeMetricFamily],
    name: str,
    meaning: str,
    value: Any,
    label: str | None,
) -> Metric:
    family = kind(f"metasift_{name}", f"{meaning}.", labels=[label] if label else [])
    for key, number in value.items() if label else [("", value)]:
        if number is not None:
            family.add_metric([key] if label else [], float(number))
    return family
