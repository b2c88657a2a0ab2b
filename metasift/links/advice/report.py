"""The report on a site: its graph and the changes worth making, for everyone and by context."""

from collections.abc import Container, Iterable, Mapping

import msgspec

from metasift.links.advice.traffic import Arc, Counts, Traffic

GRAPH_PAGES, GRAPH_LINKS = 20, 40
LEAST_TIMES = 3  # that something must have happened to be worth advice
LEAST_CLICKS = 30  # in a context that gets a section
VALUES_SHOWN = 5  # of each field


class Page(msgspec.Struct):
    page: str
    views: int


class Flow(msgspec.Struct):
    source: str
    target: str
    clicks: int


class Change(msgspec.Struct):
    """`times` counts the detours from source to target, or the returns from a demoted link."""

    source: str
    target: str
    clicks_saved: int
    times: int
    direct_clicks: int


class Section(msgspec.Struct):
    """The traffic where `field` has `value`; both are null in the section on everyone."""

    field: str | None
    value: str | None
    clicks: int
    pages: list[Page]
    links: list[Flow]
    shortcuts: list[Change]
    promote: list[Change]
    demote: list[Change]

    def title(self) -> str:
        return "All visitors" if self.field is None else f"{self.field}: {self.value}"

    def advice(self) -> list[tuple[str, str, list[Change]]]:
        """Each list of changes with its heading, and the name of what `times` counts."""
        return [
            ("Shortcuts to add", "Detours", self.shortcuts),
            ("Links to promote", "Detours", self.promote),
            ("Links to demote", "Returns", self.demote),
        ]


class Report(msgspec.Struct):
    visits: int
    sessions: int
    clicks: int
    left_out: dict[str, int]
    sections: list[Section]

    def summary(self) -> str:
        text = f"{self.visits:,} visits in {self.sessions:,} sessions, with {self.clicks:,} clicks."
        reasons = ", ".join(f"{reason} {count:,}" for reason, count in self.left_out.items())
        return f"{text} Left out: {reasons}." if reasons else text


def report_on(
    traffic: Traffic,
    top: int = 10,
    known_links: Container[Arc] | None = None,
    left_out: Mapping[str, int] | None = None,
) -> Report:
    """Without `known_links`, a link is taken to exist if anyone went straight along it."""
    traffic.finish()
    links = traffic.everyone.clicks if known_links is None else known_links
    sections = [_section(None, None, traffic.everyone, links, top)]
    least = max(LEAST_CLICKS, traffic.clicks // 200)
    for name, values in traffic.contexts().items():
        sizes = {value: counts.clicks.total() for value, counts in values.items()}
        for value in sorted(sizes, key=lambda value: -sizes[value])[:VALUES_SHOWN]:
            if least <= sizes[value] < sections[0].clicks:
                sections.append(_section(name, value, values[value], links, top))
    reasons = dict(sorted((left_out or {}).items(), key=lambda item: -item[1]))
    return Report(traffic.visits, traffic.sessions, traffic.clicks, reasons, sections)


def _section(
    name: str | None, value: str | None, counts: Counts, links: Container[Arc], top: int
) -> Section:
    def best(changes: Iterable[Change]) -> list[Change]:
        return sorted(changes, key=lambda c: (-c.clicks_saved, c.source, c.target))[:top]

    detours = [
        Change(*arc, counts.wasted[arc], times, counts.clicks[arc])
        for arc, times in counts.detours.items()
        if times >= LEAST_TIMES
    ]
    demote = best(
        Change(*arc, 2 * times, times, counts.clicks[arc])
        for arc, times in counts.returns.items()
        if times >= LEAST_TIMES and 2 * times >= counts.clicks[arc]
    )
    demoted = {(change.source, change.target) for change in demote}
    shortcuts = best(c for c in detours if (c.source, c.target) not in links)
    promote = best(
        c for c in detours if (arc := (c.source, c.target)) in links and arc not in demoted
    )
    pages, flows = _graph(counts)
    return Section(name, value, counts.clicks.total(), pages, flows, shortcuts, promote, demote)


def _graph(counts: Counts) -> tuple[list[Page], list[Flow]]:
    """The busiest links that fit among GRAPH_PAGES pages."""
    shown: set[str] = set()
    flows: list[Flow] = []
    for arc, clicks in counts.clicks.most_common(10 * GRAPH_LINKS):
        if len(flows) < GRAPH_LINKS and len(shown.union(arc)) <= GRAPH_PAGES:
            shown.update(arc)
            flows.append(Flow(*arc, clicks))
    pages = sorted(shown, key=lambda page: (-counts.views[page], page))
    return [Page(page, counts.views[page]) for page in pages], flows
