"""Run the benchmarks, one at a time, and write their tables and plots into docs/benchmarks.md.

    python -m benchmarks DATA [AREA]...

The page has a marked part for each area. Parts of areas that are not run stay as they are.
"""

import argparse
import compileall
import importlib
import os
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.plots import plot
from benchmarks.report import Table

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
PART = re.compile(r"(<!-- begin (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def measure(area: str, data: Path) -> list[Table]:
    return importlib.import_module(f"benchmarks.{area}").measure(data, quick=False)


def write(area: str, tables: list[Table]) -> None:
    text = "\n".join(table.markdown() + plot(table, PAGE.parent) for table in tables)
    page = PAGE.read_text(encoding="utf-8")
    page = PART.sub(lambda part: part[1] + text + part[3] if part[2] == area else part[0], page)
    PAGE.write_text(page, encoding="utf-8")
    print(text, flush=True)


def main() -> None:
    areas = [part[2] for part in PART.finditer(PAGE.read_text(encoding="utf-8"))]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"of {', '.join(areas)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.areas) - set(areas):
        parser.error(f"there is no area {unknown.pop()}")
    compileall.compile_dir(PAGE.parents[1] / "metasift", quiet=1)  # as installing a wheel does
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for area in arguments.areas or areas:
        with ProcessPoolExecutor(1) as fresh:  # so that no area inherits another's memory
            write(area, fresh.submit(measure, area, arguments.data.resolve()).result())


if __name__ == "__main__":
    main()
