"""Messages and feedback come in."""

import asyncio
import json
from collections.abc import Callable, Collection
from typing import Any, TypeAlias

import msgspec
from starlette.responses import Response

from metasift.config.settings import Settings
from metasift.daemon.api.shapes import Shape, read_records, write_records
from metasift.daemon.route import Answers, Call, Problem, Route
from metasift.messages.batch import Batch
from metasift.messages.parse import Parser
from metasift.messages.types import Decision, Event, Message, Outcome, Receipt, Rejected

Reading: TypeAlias = Callable[[list[Any]], Collection[Event]]

MESSAGES, FEEDBACK = "/v1/messages", "/v1/feedback"
INLINE_BYTES = 256 * 1024  # a larger body is parsed in a thread, so that others are not held up
CONFLICT = {409: "The id is known, with other content"}


class MessageRecord(msgspec.Struct):
    """Every further field is an attribute. The `fields` settings can rename these three."""

    id: str | int | None = None
    text: str | None = None
    ts: float | str | None = None


class FeedbackRecord(msgspec.Struct):
    """A label for a message, or null to retract it. With further fields, a labelled example."""

    label: str | int | bool | None
    id: str | int | None = None


class Intake:
    def __init__(self, settings: Settings) -> None:
        self._parser = Parser(settings)
        self._settings = settings
        self._label_field = settings.fields.label

    def routes(self) -> list[Route]:
        return [
            Route(
                *("POST", MESSAGES, "send", "Decide messages; a label in one is ignored"),
                handler=lambda call: self._take(call, self._parser.messages, MESSAGES),
                body=MessageRecord | list[MessageRecord],
                reply=Answers((Decision,)),
                raw=True,
                refusals=CONFLICT,
            ),
            Route(
                *("POST", FEEDBACK, "label", "Learn from feedback or labelled examples"),
                handler=lambda call: self._take(call, self.read_feedback, FEEDBACK),
                body=FeedbackRecord | list[FeedbackRecord],
                reply=Answers((Receipt, Decision)),
                raw=True,
                refusals=CONFLICT,
            ),
        ]

    def read_feedback(self, records: list[Any]) -> list[Event]:
        return list(map(self._feedback, records))

    def _feedback(self, record: Any) -> Event:
        event = self._parser.event(record)
        if isinstance(event, Message) and event.label is None:
            reason = f"the record has no '{self._label_field}'; messages go to {MESSAGES}"
            return Rejected(reason, json.dumps(record).encode(), id=event.id or None)
        return event

    async def _take(self, call: Call, read: Reading, path: str) -> Response:
        content_type = call.headers.get(b"content-type", b"")
        if len(call.body) <= INLINE_BYTES:
            shape, events = self._parse(call.body, content_type, read, path)
        else:
            shape, events = await asyncio.to_thread(
                self._parse, call.body, content_type, read, path
            )
        outcomes = await call.submit(events)
        rejected = [outcome for outcome in outcomes if type(outcome) is Rejected]
        body, media_type = write_records(shape, [*map(answer, outcomes)] if rejected else outcomes)
        if not rejected:
            return Response(body, 200, None, media_type)
        status = 200 if shape != "object" else 409 if rejected[0].conflict else 400
        return Response(body, status, {"Metasift-Rejected": str(len(rejected))}, media_type)

    def _parse(
        self, body: bytes, content_type: bytes, read: Reading, path: str
    ) -> tuple[Shape, Batch]:
        shape, records = read_records(body, content_type, self._parser, self._settings)
        batch = Batch.of(read(records))
        for number, refused in batch.refusals():
            refused.origin = path if shape == "object" else f"{path}:{number + 1}"
        return shape, batch


def answer(outcome: Outcome) -> Decision | Receipt | Problem:
    return Problem(outcome.reason, outcome.id) if isinstance(outcome, Rejected) else outcome
