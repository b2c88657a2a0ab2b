"""The report as one HTML file that needs nothing else."""

from metasift.links.advice.drawing import draw, safe
from metasift.links.advice.report import Change, Report, Section

HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Links report</title>
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
details { border-top: 1px solid #8884; padding: .6rem 0 }
summary { font-size: 1.15rem; font-weight: 600; cursor: pointer }
small, .note { opacity: .7; font-weight: normal }
table { border-collapse: collapse; width: 100%; table-layout: fixed }
th, td { padding: .25rem .5rem; border-bottom: 1px solid #8883; text-align: left }
td { overflow-wrap: anywhere }
:is(th, td):nth-child(n+3) { text-align: right; width: 6rem; font-variant-numeric: tabular-nums }
</style>
<h1>Links report</h1>
"""
LEGEND = """<p class="note">Bars count views. Links down the list are on the right, links back up on
the left, and thicker ones take more clicks. Green dashes are shortcuts to add; red links send most
visitors straight back. A detour is a trip of several clicks that one link would cover. Each saving
assumes that its change is the only one made, and that everyone who needs the link takes it.</p>"""


def as_html(report: Report) -> str:
    sections = "".join(map(_section, report.sections))
    return f"{HEAD}<p>{safe(report.summary())}</p>{LEGEND}{sections}</html>\n"


def _section(section: Section) -> str:
    tables = "".join(_table(*advice) for advice in section.advice())
    return (
        f"<details{' open' if section.field is None else ''}><summary>{safe(section.title())} "
        f"<small>{section.clicks:,} clicks</small></summary>{draw(section)}{tables}</details>\n"
    )


def _table(heading: str, times: str, changes: list[Change]) -> str:
    if not changes:
        return f'<h3>{heading}</h3><p class="note">None.</p>'
    rows = "".join(
        f"<tr><td>{safe(c.source)}<td>{safe(c.target)}<td>{c.clicks_saved:,}<td>{c.times:,}"
        f"<td>{c.direct_clicks:,}"
        for c in changes
    )
    header = f"<tr><th>From<th>To<th>Clicks saved<th>{times}<th>Direct clicks"
    return f"<h3>{heading}</h3><table>{header}{rows}</table>"
