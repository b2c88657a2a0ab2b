"""Networks and metanetworks as SVG.

The picture has no script, style sheet or id, and its ink is `currentColor`, so it can stand
inline in a page with a strict content policy, in either theme.
"""

import unicodedata
from collections.abc import Iterator
from html import escape
from itertools import chain, pairwise

from metasift.metanet.levels.model import Metanetwork
from metasift.metanet.levels.plain import levels_of
from metasift.metanet.network.graph import Arc
from metasift.metanet.network.layout import Layout, lay_out
from metasift.metanet.network.model import Network
from metasift.metanet.network.node import Node

MARGIN, ROW, BOX, MIN_WIDTH, MAX_LABEL = 24, 76, 30, 330, 28
TINTS = ("#3b82f6", "#f59e0b", "#a855f7", "#10b981")
STROKES = {  # kind of arc -> colour, dashes, legend
    "": ("currentColor", "none", "depends on"),
    "C": ("#d97706", "6 3", "selects the table"),
    "R": ("#db2777", "2 3", "sets relevance"),
}


def to_svg(model: Network, target: str | None = None) -> str:
    """Draw the model with its highest level on top. The target is outlined more strongly."""
    if target is not None:
        model.position(target)
    levels, arcs = levels_of(model), _arcs(model, target)
    widths = {node.name: _text_width(_label(node.name)) + 22 for node in chain(*levels)}
    groups = [[node.name for node in level] for level in reversed(levels)]
    layout = lay_out(groups, list(arcs), widths)
    banded = len(levels) > 1
    width = max(layout.width, MIN_WIDTH * banded) + 2 * MARGIN
    height = (max(layout.rows.values()) + 1) * ROW + 28 * banded
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0f} {height}" '
        f'width="{width:.0f}" height="{height}" role="img" fill="currentColor" font-size="13" '
        f'font-family="system-ui, sans-serif" aria-label="{escape(repr(model)[1:-1])}">',
        *(_bands(levels, layout, width, height) if banded else ()),
        f'<g transform="translate({(width - layout.width) / 2:.1f})">',
        *(_arrow(layout, arc, kind) for arc, kind in arcs.items()),
        *(
            _box(node, layout, widths[node.name], number, node.name == target)
            for number, level in enumerate(levels)
            for node in level
        ),
        "</g></svg>\n",
    ]
    return "\n".join(parts)


def _arcs(model: Network, target: str | None) -> dict[Arc, str]:
    arcs = {(p, node.name): "" for node in chain(*levels_of(model)) for p in node.parents}
    if isinstance(model, Metanetwork):
        arcs |= dict.fromkeys(model.selections, "C")
        for (parent, child), link in model.gated.items():
            arcs[link.by, child if parent == target else parent] = "R"
    return arcs


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _label(name: str) -> str:
    return _printable(name if len(name) <= MAX_LABEL else name[: MAX_LABEL - 1] + "…")


def _text_width(text: str) -> float:
    wide = (unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return sum(14 if w else 9.5 if c.isupper() else 7.4 for c, w in zip(text, wide, strict=True))


def _middle(row: int) -> float:
    return row * ROW + ROW / 2 + 4


def _bands(
    levels: tuple[tuple[Node, ...], ...], layout: Layout, width: float, height: int
) -> Iterator[str]:
    for number, level in enumerate(levels):
        rows = [layout.rows[node.name] for node in level]
        top, depth = min(rows) * ROW + 2, (max(rows) - min(rows) + 1) * ROW - 4
        yield (
            f'<rect x="2" y="{top}" width="{width - 4:.0f}" height="{depth}" rx="8" '
            f'fill="{TINTS[number % len(TINTS)]}" fill-opacity="0.07"/>'
            f'<text x="10" y="{top + 15}" font-size="11" opacity="0.75">'
            f"Level {number + 1}: {'context' if number else 'predictive'}</text>"
        )
    for place, (colour, dashes, legend) in enumerate(STROKES.values()):
        x, y = 10 + (0, 110, 245)[place], height - 12
        yield (
            f'<path d="M{x} {y}h20" stroke="{colour}" stroke-dasharray="{dashes}" '
            f'stroke-width="1.5"/><text x="{x + 25}" y="{y + 4}" font-size="11">{legend}</text>'
        )


def _arrow(layout: Layout, arc: Arc, kind: str) -> str:
    points = [(layout.centres[place], _middle(layout.rows[place])) for place in layout.routes[arc]]
    (x, y), (end, _) = points[0], points[-1]
    # Arrows land apart, each towards the side it comes from.
    end += max(-12.0, min(12.0, (points[-2][0] - end) / 8))
    tip = points[-1][1] - BOX / 2
    points[0], points[-1] = (x, y + BOX / 2), (end, tip - 7)
    # An arc leaves and lands upright, and passes each bend along the line of its neighbours.
    leans = [0.0, *((c[0] - a[0]) / 6 for a, c in zip(points, points[2:], strict=False)), 0.0]
    curves = "".join(
        f"C{x1 + lean1:.1f} {y1 + (y2 - y1) * 0.4:.1f} {x2 - lean2:.1f} {y2 - (y2 - y1) * 0.4:.1f} "
        f"{x2:.1f} {y2:.1f}"
        for ((x1, y1), lean1), ((x2, y2), lean2) in pairwise(zip(points, leans, strict=True))
    )
    colour, dashes, _ = STROKES[kind]
    return (
        f'<g opacity="{0.95 if kind else 0.55}"><path d="M{x:.1f} {points[0][1]:.1f}{curves}" '
        f'fill="none" stroke="{colour}" stroke-width="1.4" stroke-dasharray="{dashes}"/>'
        f'<path d="M{end:.1f} {tip:.1f}l-4 -8h8z" fill="{colour}"/></g>'
    )


def _box(node: Node, layout: Layout, width: float, level: int, marked: bool) -> str:
    x, y = layout.centres[node.name], _middle(layout.rows[node.name])
    tint = TINTS[level % len(TINTS)]
    states = ", ".join(node.states[:12]) + ", …" * (len(node.states) > 12)
    return (
        f"<g><title>{escape(_printable(f'{node.name}: {states}'))}</title>"
        f'<rect x="{x - width / 2:.1f}" y="{y - BOX / 2}" width="{width:.1f}" height="{BOX}" '
        f'rx="7" fill="{tint}" fill-opacity="0.16" stroke="{tint}" '
        f'stroke-width="{3 if marked else 1}"/><text x="{x:.1f}" y="{y + 4.5}" '
        f'text-anchor="middle">{escape(_label(node.name))}</text></g>'
    )
