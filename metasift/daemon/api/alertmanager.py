"""Alertmanager's webhook: each alert of a notification becomes a message."""

import hashlib
from typing import Any

import msgspec

from metasift.config.settings import Settings
from metasift.daemon.api.intake import answer
from metasift.daemon.api.shapes import check_count
from metasift.daemon.route import Answers, Call, Route
from metasift.messages.parse import Parser
from metasift.messages.types import Decision

PATH = "/v1/alertmanager"
LEADING = ("title", "summary", "description", "message")


class Alert(msgspec.Struct, rename="camel"):
    status: str = "firing"
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    starts_at: str = ""


class Notification(msgspec.Struct):
    alerts: list[Alert]


def as_record(alert: Alert) -> dict[str, Any]:
    """The id follows the content, so a repeated notification gets its first decision again."""
    content = msgspec.json.encode(alert, order="sorted")
    notes = alert.annotations
    names = [*(name for name in LEADING if name in notes), *sorted(notes.keys() - set(LEADING))]
    lines = [alert.labels.get("alertname", ""), *(notes[name] for name in names)]
    return {
        "id": f"alert-{hashlib.blake2b(content, digest_size=10).hexdigest()}",
        "text": "\n".join(filter(None, lines)),
        "ts": alert.starts_at or None,
        "status": alert.status,
        "labels": alert.labels,
    }


def routes(settings: Settings) -> list[Route]:
    # The records are made here, so the user's names for the special fields do not apply.
    parser = Parser(msgspec.structs.replace(settings, fields=settings.fields.as_default()))

    async def take(call: Call) -> list[object]:
        check_count(len(call.body.alerts), settings.http.request_records)
        events = [parser.message(as_record(alert), PATH) for alert in call.body.alerts]
        return [answer(outcome) for outcome in await call.submit(events)]

    summary = "Decide the alerts of an Alertmanager notification"
    return [Route("POST", PATH, "send", summary, take, Answers((Decision,)), body=Notification)]
