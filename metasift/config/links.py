"""Link suggestions for websites."""

import re
from typing import Annotated

import msgspec

from metasift.config.section import Count, Section

ORIGIN = re.compile(r"https?://[a-z0-9.\[\]:-]+(?<!:80)(?<!:443)")


class Links(Section, frozen=True):
    suggestions: Annotated[int, msgspec.Meta(ge=1, le=20)] = 5

    page_field: str | None = None  # found by its name unless set
    session_field: str | None = None
    keep_query: tuple[str, ...] = ()  # parameters that are part of a page's name
    session_minutes: Annotated[float, msgspec.Meta(gt=0)] = 30.0

    pages: Annotated[int, msgspec.Meta(ge=64, le=2**22)] = 65_536  # held in memory at once
    sessions: Annotated[int, msgspec.Meta(ge=64, le=2**22)] = 65_536
    table_megabytes: Annotated[float, msgspec.Meta(ge=1, le=16_384)] = 64.0
    stored_visits: Count = 10_000_000

    origins: tuple[str, ...] = ()  # of the sites whose pages may call the browser route
    browser_pages: tuple[str, ...] = ()  # patterns such as /products/*
    browser_fields: tuple[str, ...] = ()  # context that a browser may send

    def __post_init__(self) -> None:
        for origin in self.origins:
            if not ORIGIN.fullmatch(origin):
                raise ValueError(
                    f"{origin!r} is no origin; write it as a browser does, in lower case and "
                    "without a path or a default port, such as https://shop.example"
                )
        if self.origins and not self.browser_pages:
            raise ValueError('origins needs browser_pages, such as ["/", "/products/*"]')
