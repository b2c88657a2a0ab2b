"""Stored decisions, newest first, filtered and paged by position.

Filters have no index, which would slow every write. A search instead scans for a bounded time and
returns where it stopped, so a page may be short, or empty, and still have a next one.
"""

import re
import time
from typing import Annotated, Any, Literal, TypeAlias

import msgspec

from metasift.errors import InputError
from metasift.messages.types import Value
from metasift.storage import ids
from metasift.storage.store import Store

Position: TypeAlias = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
PageSize: TypeAlias = Annotated[int, msgspec.Meta(ge=1, le=500)]
Shelf: TypeAlias = Literal["all", "review", "deferred"]

SCAN_SECONDS = 0.1
STRETCH = 1000  # rows between two looks at the clock
EXCERPT = 2000

TRUTH = "(SELECT label FROM labels WHERE decision = d.seq ORDER BY seq DESC LIMIT 1)"
RELEASED = "EXISTS (SELECT 1 FROM releases WHERE decision = d.seq)"
# For each shelf: what an index can find, and what must hold besides.
SHELVES: dict[Shelf, tuple[str, str]] = {
    "all": ("1", "route IS NOT NULL"),
    "review": ("review > 0", f"{TRUTH} IS NULL"),
    "deferred": ("route = 'deferred'", f"label != 'deferred' AND NOT {RELEASED}"),
}
OUTCOMES = {
    "unlabelled": f"{TRUTH} IS NULL",
    "labelled": f"{TRUTH} IS NOT NULL",
    "right": f"{TRUTH} = label",
    "wrong": f"{TRUTH} != coalesce(label, '')",
}
HAS_ATTRIBUTE = """EXISTS (
    SELECT 1 FROM json_each(attributes) AS a,
        json_each(iif(a.type = 'array', a.value, json_array(a.value))) AS item
    WHERE a.key = ? AND ? = CASE WHEN a.type IN ('true', 'false') THEN a.type
        WHEN item.type IN ('true', 'false') THEN item.type ELSE CAST(item.value AS TEXT) END)"""
COLUMNS = f"""seq, id, at, ts, substr(text, 1, {EXCERPT}) AS text,
    iif(length(attributes) > 4 * {EXCERPT}, '{{}}', attributes) AS attributes,
    length(text) > {EXCERPT} OR length(attributes) > 4 * {EXCERPT} AS shortened,
    label, confidence, route, review > 0 AS review, candidates, regime,
    {TRUTH} AS truth, {RELEASED} AS released"""


class Search(msgspec.Struct, forbid_unknown_fields=True):
    """Every filter that is given must hold."""

    q: Annotated[str, msgspec.Meta(max_length=200, description="Words in the text or id")] = ""
    id: str | None = None
    label: str | None = None
    route: str | None = None
    truth: Annotated[str, msgspec.Meta(description="The label given as feedback")] | None = None
    outcome: Literal["unlabelled", "labelled", "right", "wrong"] | None = None
    attribute: Annotated[str, msgspec.Meta(description="NAME=VALUE")] | None = None
    regime: Position | None = None
    max_confidence: float | None = None
    since: float | None = None
    until: float | None = None
    before: Annotated[Position, msgspec.Meta(description="`next` of the last page")] = 2**53
    limit: PageSize = 50


class Hit(msgspec.Struct):
    """A decision with its message, `shortened` if that is long. `truth` came as feedback."""

    seq: int
    id: str
    at: float
    ts: float | None
    text: str
    attributes: dict[str, Value]
    shortened: bool
    label: str | None
    confidence: float
    route: str
    review: bool
    candidates: list[str] | None
    regime: int
    truth: str | None
    released: bool


class Hits(msgspec.Struct):
    """Pass `next` as `before` to go on; it is null when nothing older is left to search."""

    items: list[Hit]
    next: int | None


def search(
    store: Store, wanted: Search, shelf: Shelf = "all", seconds: float = SCAN_SECONDS
) -> Hits:
    deadline = time.monotonic() + seconds
    indexed, besides = SHELVES[shelf]
    if wanted.id is not None:
        indexed += f" AND seq = {ids.find(store, wanted.id) or -1}"
    conditions, params = _conditions(wanted)
    stretch = f"""SELECT count(*), min(seq) FROM
        (SELECT seq FROM decisions WHERE {indexed} AND seq < ? ORDER BY seq DESC LIMIT {STRETCH})"""
    matches = f"""SELECT {COLUMNS} FROM decisions AS d
        WHERE {" AND ".join([indexed, "seq >= ? AND seq < ?", *conditions, besides])}
        ORDER BY seq DESC LIMIT ?"""

    hits: list[Hit] = []
    before = wanted.before
    while True:
        rows, oldest = store.execute(stretch, (before,)).fetchone()
        found = store.records(matches, (oldest, before, *params, wanted.limit + 1 - len(hits)))
        hits += map(_hit, found)
        if len(hits) > wanted.limit:
            return Hits(hits[:-1], hits[-2].seq)
        if rows < STRETCH:
            return Hits(hits, None)
        before = oldest
        if time.monotonic() >= deadline:
            return Hits(hits, before)


def _conditions(wanted: Search) -> tuple[list[str], list[Any]]:
    comparisons = {
        "label = ?": wanted.label,
        "route = ?": wanted.route,
        "regime = ?": wanted.regime,
        "confidence <= ?": wanted.max_confidence,
        "at >= ?": wanted.since,
        "at < ?": wanted.until,
        f"{TRUTH} = ?": wanted.truth,
    }
    conditions = [sql for sql, value in comparisons.items() if value is not None]
    params: list[Any] = [comparisons[sql] for sql in conditions]
    for word in wanted.q.split():
        operator, pattern = _containing(word)
        conditions.append(f"(text {operator} OR id {operator})")
        params += (pattern, pattern)
    if wanted.outcome:
        conditions.append(OUTCOMES[wanted.outcome])
    if wanted.attribute is not None:
        name, equals, value = wanted.attribute.partition("=")
        if not equals:
            raise InputError("attribute takes NAME=VALUE, such as tenant=bank")
        conditions.append(HAS_ATTRIBUTE)
        params += (name, value)
    return conditions, params


def _containing(word: str) -> tuple[str, str]:
    """An operator and a pattern that find `word` in any case. LIKE folds only ASCII."""
    if word.isascii():
        return r"LIKE ? ESCAPE '\'", "%" + re.sub(r"[%_\\]", r"\\\g<0>", word) + "%"

    def either_case(letter: str) -> str:
        forms = sorted(form for form in {letter, letter.lower(), letter.upper()} if len(form) == 1)
        return f"[{''.join(forms)}]" if len(forms) > 1 or letter in "*?[" else letter

    return "GLOB ?", f"*{''.join(map(either_case, word))}*"


def _hit(row: dict[str, Any]) -> Hit:
    for name in ("attributes", "candidates"):
        row[name] = row[name] and msgspec.json.decode(row[name])
    return msgspec.convert(row, Hit, strict=False)
