"""The two routes that a visitor's browser may call. They exist only if `links.origins` is set.

Anyone can forge an Origin, so that check only keeps other sites' pages out. What protects the site
is that the answer is the caller's own candidates in another order, that pages outside
`links.browser_pages` take no part, that a page which only browsers have reported is never
suggested unasked, and that a browser's sessions are apart from the servers'.
"""

import re
from fnmatch import translate
from importlib import resources
from typing import Annotated

import msgspec
from starlette.responses import Response

from metasift.config.settings import Settings
from metasift.daemon.links.api import LinksApi
from metasift.daemon.route import Call, RefusalError, Route
from metasift.links.context import DAYTIMES
from metasift.links.parse import VisitParser
from metasift.links.urls import forms_of, host_of
from metasift.links.visit import MOST_CANDIDATES, Visit

Short = Annotated[str, msgspec.Meta(max_length=200)]
Path = Annotated[str, msgspec.Meta(max_length=1000)]


class BrowserVisit(msgspec.Struct):
    """`session` is a random name that the browser makes up. `hour` is by the visitor's clock."""

    session: Annotated[str, msgspec.Meta(min_length=16, max_length=100)]
    page: Path
    candidates: Annotated[list[Path], msgspec.Meta(max_length=MOST_CANDIDATES)] = []
    referrer: Path = ""
    hour: Annotated[int, msgspec.Meta(ge=0, le=23)] | None = None
    context: dict[Short, Short] = {}


class Order(msgspec.Struct):
    """The allowed ones among the candidates, the best first."""

    pages: list[str]


class BrowserApi:
    def __init__(self, api: LinksApi, settings: Settings) -> None:
        self._api, self._links = api, settings.links
        self._pattern = re.compile("|".join(map(translate, self._links.browser_pages)))
        # The script always uses the usual names, whatever the site's logs call these fields.
        usual = msgspec.structs.replace(self._links, page_field=None, session_field=None)
        self._parser = VisitParser(Settings(links=usual, limits=settings.limits), live=True)
        self._script = resources.files(__package__).joinpath("script.js").read_bytes()

    def routes(self) -> list[Route]:
        return [
            Route(
                *("POST", "/v1/links/browser", "public", "Store a visit and order a page's links"),
                handler=self._visit,
                body=BrowserVisit,
                reply=Order,
                body_bytes=64 * 1024,
                cross_origin=True,
                refusals={403: "The origin or the page is not allowed"},
            ),
            Route(
                *("GET", "/v1/links/script.js", "public", "The script that reorders links"),
                handler=self._send_script,
                reply=str,
                cross_origin=True,
                media_type="text/javascript",
            ),
        ]

    async def _send_script(self, _: Call) -> Response:
        return Response(self._script, 200, {"Cache-Control": "max-age=3600"}, "text/javascript")

    async def _visit(self, call: Call) -> Response:
        origin = call.request.headers.get("origin", "")
        if origin not in self._links.origins:
            raise RefusalError(403, "this origin is not in links.origins")
        headers = {"Access-Control-Allow-Origin": origin, "Vary": "Origin"}
        visit = self._parser.parse(self._record(call.body, call.request.headers.get("user-agent")))
        pages: list[str] = []
        if isinstance(visit, Visit):
            if not (visit.page.startswith("/") and self._allowed(visit.page)):
                raise RefusalError(403, "this page is not in links.browser_pages", headers)
            self._add_context(visit, call.body)
            visit.vouched = False
            await self._api.store([visit])
            offered = self._api.candidates(call.body.candidates) or {}
            allowed = {given: page for given, page in offered.items() if self._allowed(page)}
            pages = [link.page for link in self._api.links(visit, allowed)]
        return Response(msgspec.json.encode(Order(pages)), 200, headers, "application/json")

    def _allowed(self, page: str) -> bool:
        return any(map(self._pattern.match, forms_of(page)))

    def _record(self, body: BrowserVisit, agent: str | None) -> dict[str, str | None]:
        names = self._links.browser_fields
        return {
            **{name: body.context[name] for name in names if name in body.context},
            "session": f"browser:{body.session}",
            "page": body.page,
            "referrer": body.referrer if host_of(body.referrer) else "",
            "user_agent": agent,
        }

    def _add_context(self, visit: Visit, body: BrowserVisit) -> None:
        """A field may name a page, and would then tell what leads to it."""
        for name, value in list(visit.fields.items()):
            if value.startswith("/") and not self._allowed(value):
                del visit.fields[name]
        if body.hour is not None:
            visit.fields["daytime"] = DAYTIMES[body.hour // 6]
