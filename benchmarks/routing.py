"""How well a limited route is filled."""

import gzip
import math
from bisect import bisect_left
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.report import Table, main
from metasift import Decision, Sifter
from metasift.messages.times import parse_time

WANTED = "informative"
PROTOCOLS = {"instant": (0, 1), "delayed": (100, 1), "sparse": (100, 10)}


def fill(rows: list[dict[str, Any]], count: int, seconds: int, protocol: str) -> list[object]:
    delay, every = PROTOCOLS[protocol]
    events = []
    for number, row in enumerate(rows):
        events.append({name: value for name, value in row.items() if name != "label"})
        if number >= delay and (number - delay) % every == 0:
            events.append({name: rows[number - delay][name] for name in ("id", "label")})
    with Sifter(capacity=[f"{WANTED}={count}/{seconds}s"]) as sifter:
        decisions = [outcome for outcome in sifter.sift(events) if isinstance(outcome, Decision)]
    passed = [row for row, d in zip(rows, decisions, strict=True) if d.route == WANTED]
    times = sorted(row["ts"] for row in passed)
    busiest = max(bisect_left(times, time + seconds) - i for i, time in enumerate(times))
    right = sum(row["label"] == WANTED for row in passed)
    room = count * math.ceil((rows[-1]["ts"] - rows[0]["ts"]) / seconds)
    return [protocol, busiest, len(passed), right / len(passed), right / room]


def measure(data: Path, quick: bool) -> list[Table]:
    """Capacity on crisis tweets."""
    with gzip.open(data / "text" / "crisis_informative.jsonl.gz") as lines:
        rows = [msgspec.json.decode(line) for line in lines]
    even = [row | {"ts": second} for second, row in enumerate(rows)]
    results = [
        [f"{count} in {5 * count} s, even", *fill(even, count, 5 * count, protocol)]
        for count in ([200] if quick else [20, 200, 720])
        for protocol in PROTOCOLS
    ]
    own = [row | {"ts": parse_time(row["ts"])} for row in rows]
    results.append(["4 an hour, own times", *fill(own, 4, 3600, "delayed")[:-1], "-"])
    method = (
        "`crisis_informative`, of which 62% is informative, with a limit on that route. Even: one"
        " message a second, so there is room for a fifth of the traffic. The last column counts"
        " unused room as lost. With the tweets' own times, most hours are nearly empty."
    )
    header = ["Limit", "Labels", "Busiest period", "Passed", "Informative of passed", "Of the room"]
    return [Table("Capacity", method, header, results)]


if __name__ == "__main__":
    main(measure)
