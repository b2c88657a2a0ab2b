"""What a benchmark returns, and how it is printed."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Table:
    title: str
    method: str  # how the figures were measured, in a few sentences
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        body = "\n".join("| " + " | ".join(map(cell, line)) + " |" for line in lines)
        return f"### {self.title}\n\n{self.method}\n\n{body}\n"


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def main(measure: Callable[[Path, bool], list[Table]]) -> None:
    """Run one area's benchmark from the command line."""
    parser = argparse.ArgumentParser(description=measure.__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--quick", action="store_true", help="smaller inputs")
    arguments = parser.parse_args()
    for table in measure(arguments.data, arguments.quick):
        print(table.markdown())
