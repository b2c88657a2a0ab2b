"""The routes for a site's own servers: visits in, ranked links and the report out."""

import asyncio
import time
from collections import Counter
from typing import Any

import msgspec
from starlette.responses import Response

from metasift.config.settings import Settings
from metasift.daemon.api.shapes import read_records, write_records
from metasift.daemon.links.desk import VisitDesk
from metasift.daemon.route import Answers, Call, Problem, RefusalError, Route
from metasift.errors import InputError
from metasift.links.advice.drawing import draw
from metasift.links.advice.report import Report, report_on
from metasift.links.parse import VisitParser
from metasift.links.stored import Stored, stored_traffic
from metasift.links.urls import page_of
from metasift.links.visit import LeftOut, Link, Visit, check_candidates
from metasift.messages.parse import Parser
from metasift.messages.types import Rejected
from metasift.messages.values import to_name
from metasift.storage.store import Store
from metasift.storage.visits import last_position

VISITS = "/v1/links/visits"
PARSED_AT_ONCE = 200  # before other requests get their turn
REPORTED_VISITS = 50_000
REPORT_PAUSE = 50  # times as long as a report took, before it is made again


class VisitRecord(msgspec.Struct):
    """Every further field is context. `candidates` are the only pages that may be suggested."""

    page: str
    session: str | int | None = None
    id: str | int | None = None
    ts: float | str | None = None
    candidates: list[str] | None = None


class VisitReceipt(msgspec.Struct, omit_defaults=True):
    """`status` is "stored", "duplicate", or why the visit was left out, such as "robot"."""

    status: str
    links: list[Link] | None = None


class Suggestion(msgspec.Struct):
    page: str
    links: list[Link]


class DrawnReport(Report):
    """`graphs` holds an SVG image for each of the sections."""

    graphs: list[str]


class LinksApi:
    def __init__(self, desk: VisitDesk, settings: Settings, counts: Counter[str]) -> None:
        self._desk, self._settings, self._counts = desk, settings, counts
        self._decoder = Parser(settings)
        self._parser = VisitParser(settings, live=True)
        self._report: tuple[int, float, DrawnReport] | None = None  # position, stale after

    def routes(self) -> list[Route]:
        return [
            Route(
                *("POST", VISITS, "send", "Store and learn visits; a single one gets its links"),
                handler=self._take,
                body=VisitRecord | list[VisitRecord],
                reply=Answers((VisitReceipt,)),
                raw=True,
                refusals={409: "The id belongs to another visit"},
            ),
            Route(
                *("POST", "/v1/links/suggest", "send", "Rank links for a visit, storing nothing"),
                handler=self._suggest,
                body=VisitRecord,
                reply=Suggestion,
                raw=True,
                body_bytes=2**20,
            ),
            Route(
                *("GET", "/v1/links/report", "read", "Graphs and advice from the latest visits"),
                handler=lambda call: call.read(self._latest_report),
                reply=DrawnReport,
            ),
        ]

    async def store(self, parsed: list[Visit | LeftOut | Rejected]) -> list[Stored | LeftOut]:
        kept = [each for each in parsed if not isinstance(each, str)]
        stored = iter(await asyncio.wrap_future(self._desk.submit(kept)) if kept else ())
        outcomes = [each if isinstance(each, str) else next(stored) for each in parsed]
        self._counts.update(each if isinstance(each, str) else "rejected" for each in outcomes)
        return outcomes

    def links(self, visit: Visit, candidates: dict[str, str] | None) -> list[Link]:
        """`candidates` maps each link, as the caller wrote it, to its page."""
        self._counts["suggested"] += 1
        learner = self._desk.learner
        visit = msgspec.structs.replace(visit, page=learner.as_known(visit.page))
        if candidates is None:
            return learner.suggest(visit, None)
        written: dict[str, list[str]] = {}
        for name, page in candidates.items():
            written.setdefault(learner.as_known(page), []).append(name)
        links = learner.suggest(visit, list(written))
        return [Link(name, link.probability) for link in links for name in written[link.page]]

    def candidates(self, given: object) -> dict[str, str] | None:
        if given is None:
            return None
        if not isinstance(given, list):
            raise InputError("candidates must be an array of pages")
        check_candidates(given)
        longest, keep = self._settings.limits.name_length, self._settings.links.keep_query
        names = (to_name(each, "candidate", longest) for each in given)
        return {name: page_of(name.strip(), keep) for name in names}

    async def _take(self, call: Call) -> Response:
        kind = call.headers.get(b"content-type", b"")
        shape, records = read_records(call.body, kind, self._decoder, self._settings)
        candidates = self._offered(records[0]) if shape == "object" else None
        parsed = []
        for number, record in enumerate(records, 1):
            parsed.append(self._parser.parse(record, f"visit:{VISITS}:{number}"))
            if number % PARSED_AT_ONCE == 0:
                await asyncio.sleep(0)
        outcomes = await self.store(parsed)
        rejected = [each for each in outcomes if isinstance(each, Rejected)]
        answers = [
            Problem(each.reason, each.id) if isinstance(each, Rejected) else VisitReceipt(each)
            for each in outcomes
        ]
        status = 200
        if shape == "object" and rejected:
            status = 409 if rejected[0].conflict else 400
        elif shape == "object" and isinstance(parsed[0], Visit):
            answers = [VisitReceipt(str(outcomes[0]), self.links(parsed[0], candidates))]
        body, media_type = write_records(shape, answers)
        headers = {"Metasift-Rejected": str(len(rejected))} if rejected else None
        return Response(body, status, headers, media_type)

    async def _suggest(self, call: Call) -> Suggestion:
        if self._desk.loading:
            raise RefusalError(503, "the links model is still loading")
        record = self._decoder.decode(call.body)
        candidates, visit = self._offered(record), self._parser.question(record)
        return Suggestion(visit.page, self.links(visit, candidates))

    def _offered(self, record: Any) -> dict[str, str] | None:
        return self.candidates(record.pop("candidates", None)) if isinstance(record, dict) else None

    def _latest_report(self, store: Store) -> DrawnReport:
        position, started, known = last_position(store), time.monotonic(), self._report
        if known and (known[0] == position or started < known[1]):
            return known[2]
        report = report_on(stored_traffic(store, self._settings.links, REPORTED_VISITS))
        drawn = DrawnReport(**msgspec.structs.asdict(report), graphs=[*map(draw, report.sections)])
        self._report = position, started + REPORT_PAUSE * (time.monotonic() - started), drawn
        return drawn
