"""Output for people and for programs. Users' text reaches a terminal as text, never as codes."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import click
import msgspec

SHOWN = 20  # bad records named on standard error


def printable(value: object) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def moment(seconds: float | None) -> str:
    return "never" if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%F %T} UTC"


def echo_json(value: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def echo_table(rows: Iterable[Sequence[object]], align: str = "<>") -> None:
    """`align` has "<" or ">" for each column; its last serves all further ones."""
    from rich.cells import cell_len

    cells = [[f"{c:,}" if type(c) is int else printable(c) for c in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    sides = align.ljust(len(widths), align[-1])
    for row in cells:
        padded = (
            f"{cell:{side}{width + len(cell) - cell_len(cell)}}"
            for cell, side, width in zip(row, sides, widths, strict=False)
        )
        click.echo("  ".join(padded).rstrip())


class Complaints:
    """Names the first few refused records on standard error, and counts them all."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, origin: str, reason: str) -> None:
        self.count += 1
        if self.count <= SHOWN:
            click.echo(printable(f"{origin}: {reason}"), err=True)
