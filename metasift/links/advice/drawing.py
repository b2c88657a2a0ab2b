"""A site's graph as an SVG arc diagram: links down the list on the right, back up on the left."""

from html import escape

from metasift.links.advice.report import Section

WIDTH, ROW, TOP = 940, 28, 16
LEFT, RIGHT = 250, 690  # of the column of pages
LABEL = 52  # characters
CLICKS, ADD, DEMOTE = "#3b7dd8", "#1f9d55", "#d9534f"


def draw(section: Section) -> str:
    """It has no styles or scripts of its own, and its text takes the colour of the page."""
    order = _reading_order(section)
    rows = {page: TOP + ROW * number for number, page in enumerate(order)}
    demoted = {(change.source, change.target) for change in section.demote}
    busiest = max((link.clicks for link in section.links), default=1)
    parts = []
    for link in reversed(section.links):
        colour = DEMOTE if (link.source, link.target) in demoted else CLICKS
        hint = f"{link.source} → {link.target}: {link.clicks:,} clicks"
        width = 1 + 7 * link.clicks / busiest
        parts.append(_arc(rows[link.source], rows[link.target], colour, width, hint))
    for change in section.shortcuts:
        if change.source in rows and change.target in rows:
            hint = f"Add {change.source} → {change.target}: saves {change.clicks_saved:,} clicks"
            parts.append(_arc(rows[change.source], rows[change.target], ADD, 2, hint))
    most = max((page.views for page in section.pages), default=0) or 1
    parts += [_node(page.page, page.views, most, rows[page.page]) for page in section.pages]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {TOP + ROW * len(order)}" '
        f'role="img" aria-label="{safe(section.title())}" font-family="sans-serif" font-size="13">'
        f"{''.join(parts)}</svg>"
    )


def safe(text: str) -> str:
    """Text for HTML or XML, which has no place for control characters."""
    return escape("".join(c if c.isprintable() else "\ufffd" for c in text))


def _reading_order(section: Section) -> list[str]:
    """Depth first along the busiest links, which keeps those short."""
    order: list[str] = []

    def walk(page: str) -> None:
        if page not in order:
            order.append(page)
            for link in section.links:
                if link.source == page:
                    walk(link.target)

    for page in section.pages:
        walk(page.page)
    return order


def _arc(start: int, end: int, colour: str, width: float, hint: str) -> str:
    edge, side = (RIGHT, 1) if end > start else (LEFT, -1)
    base = edge + side * 9
    bend = base + side * min(310, 22 + abs(end - start) * 0.62)
    start, end = start + side * 5, end - side * 5  # leaving below the middle, arriving above it
    dashes = ' stroke-dasharray="5 4"' if colour == ADD else ""
    return (
        f"<g><title>{safe(hint)}</title>"
        f'<path d="M{edge} {start}C{bend:.0f} {start} {bend:.0f} {end} {base} {end}" fill="none" '
        f'stroke="{colour}" stroke-width="{width:.1f}" stroke-opacity=".55"{dashes}/>'
        f'<path d="M{edge} {end}L{base} {end - 5}v10z" fill="{colour}"/></g>'
    )


def _node(page: str, views: int, most: int, middle: int) -> str:
    label = page if len(page) <= LABEL else f"…{page[1 - LABEL :]}"
    box = f'x="{LEFT}" y="{middle - 11}" height="22" rx="4"'
    return (
        f"<g><title>{safe(page)}: {views:,} views</title>"
        f'<rect {box} width="{RIGHT - LEFT}" fill="#888" fill-opacity=".1"/>'
        f'<rect {box} width="{(RIGHT - LEFT) * views // most}" fill="{CLICKS}" fill-opacity=".2"/>'
        f'<text x="{LEFT + 8}" y="{middle + 4}" fill="currentColor">{safe(label)}</text>'
        f'<text x="{RIGHT - 8}" y="{middle + 4}" fill="currentColor" text-anchor="end">'
        f"{views:,}</text></g>"
    )
