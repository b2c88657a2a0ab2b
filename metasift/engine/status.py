"""Is it working? The totals and the efficiency that commands, metrics and the dashboard show."""

import time
from typing import Any

import numpy as np

from metasift.engine.monitor import Judged, efficiency
from metasift.engine.pipeline import Pipeline
from metasift.storage import dead_letters, regime_names
from metasift.storage.entries import INFORMATIVE
from metasift.storage.store import Store

RECENT = 500  # labels behind the overall figures
LEAST_LABELS = 20
STALE_SECONDS = 86400.0
MOST_CONTEXTS = 20


def status(store: Store, pipeline: Pipeline, live: bool) -> dict[str, Any]:
    regulator, monitor = pipeline.regulator, pipeline.monitor
    decisions = int(regulator.flags.sum())
    hard_share = float(regulator.flags[INFORMATIVE]) / max(decisions, 1)
    window = monitor.window()
    verdict, reason = _verdict(pipeline, window, live)
    overall = efficiency(window[-RECENT:], hard_share)
    if verdict == "unknown":
        overall |= {"error": None, "log_loss": None, "delivered": None}
    return {
        "position": pipeline.position,
        "decisions": decisions,
        "routes": dict(regulator.routes),
        "flagged": int(regulator.flags[1:].sum()),
        "classes": pipeline.classifier.classes_in_use(),
        "precedents": monitor.precedents,
        "label_changes": pipeline.changes,
        "judged": monitor.judged,
        "errors": monitor.errors,
        "last_label_at": monitor.last_label_at,
        "efficiency": {"state": verdict, "reason": reason, **overall},
        "contexts": [] if verdict == "unknown" else _contexts(pipeline, window, hard_share),
        "regime": regime_names.describe(store, pipeline.regime),
        "capacity": _capacity(pipeline, live),
        "retrainings": dict(store.execute("SELECT result, count(*) FROM retrainings GROUP BY 1")),
        "dead_letters": {"kept": dead_letters.count(store), "total": dead_letters.total(store)},
        "waiting_labels": store.execute("SELECT count(*) FROM waiting_labels").fetchone()[0],
    }


def _verdict(pipeline: Pipeline, window: Judged, live: bool) -> tuple[str, str]:
    monitor = pipeline.monitor
    if len(window) < LEAST_LABELS:
        return "unknown", f"it takes {LEAST_LABELS} labels to judge, and {len(window)} have come"
    recent = window["seq"][-RECENT:]
    usual_gap = float(np.ptp(recent)) / len(recent)
    silence = pipeline.position - monitor.last_label_seq
    if silence > max(1000, 20 * usual_gap):
        return "unknown", f"no label has come for {silence:,} messages"
    if live and silence and time.time() - (monitor.last_label_at or 0) > STALE_SECONDS:
        return "unknown", "no label has come for more than a day"
    if drop := pipeline.drops.find(monitor):
        return "dropped", str(drop)
    return "steady", f"no drop now, judged by the last {len(window):,} labels"


def _contexts(pipeline: Pipeline, window: Judged, hard_share: float) -> list[dict[str, Any]]:
    """Efficiency in the contexts with the most labels."""
    codes, counts = np.unique([window["context0"], window["context1"]], return_counts=True)
    found = []
    for code in codes[np.argsort(-counts, kind="stable")][:MOST_CONTEXTS].tolist():
        if code:
            attribute, value = pipeline.monitor.contexts[code]
            own = window[(window["context0"] == code) | (window["context1"] == code)][-RECENT:]
            found.append({"attribute": attribute, "value": value, **efficiency(own, hard_share)})
    return found


def _capacity(pipeline: Pipeline, live: bool) -> list[dict[str, Any]]:
    return [
        {
            "route": gate.limit.route,
            "limit": gate.limit.count,
            "seconds": gate.limit.seconds,
            "used": gate.used(time.time() if live or gate.latest is None else gate.latest),
        }
        for gate in pipeline.regulator.gates.values()
    ]
