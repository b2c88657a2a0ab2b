"""What the `net` commands share: a table with its binning, and results as text or CSV."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import click

from metasift.cli._outputs import spare_inputs
from metasift.cli._reading import TABLE, with_reading
from metasift.cli._terminal import echo_json, echo_table, printable
from metasift.cli.options import Command
from metasift.config.reading import Reading
from metasift.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from metasift.networks import Network

CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")  # that a terminal would act on

model_argument = click.argument("model", type=click.Path(exists=True, dir_okay=False))
json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
csv_out = click.option("--out", metavar="FILE", default="-", help="CSV to write [standard output].")

TABLE_FLAGS = (
    click.option("--ignore", metavar="COLUMN", multiple=True, help="A column to leave out."),
    click.option("--bins", type=click.IntRange(2, 100), default=5, help="Per number [5]."),
    click.option(
        "--binning",
        type=click.Choice(["frequency", "width"]),
        default="frequency",
        help="What a number's bins have equal [frequency].",
    ),
    click.option("--cuts", metavar="COLUMN=A,B", multiple=True, help="A number's own cuts."),
    click.option("--nominal", metavar="COLUMN", multiple=True, help="Numbers that are names."),
)


def with_table(command: Command) -> Command:
    """Give a command a TABLE and its flags; pass it `frame` and `discretiser`."""

    @functools.wraps(command)
    def run(table: str, reading: Reading, ignore: tuple[str, ...], **arguments: Any) -> Any:
        from metasift.messages.readers.frame import read_table
        from metasift.metanet.network.variables import as_number, unknown
        from metasift.networks import Discretiser

        spare_inputs("--out", arguments.get("out"), table)
        frame = read_table(table, reading, {*ignore, *arguments["nominal"]}.__contains__)
        for name in ignore:
            if name not in frame:
                raise unknown("column", name, frame.columns)
        pairs = assignments(arguments.pop("cuts"), frame.columns, "--cuts")
        cuts = {name: [as_number(cut) for cut in text.split(",")] for name, text in pairs.items()}
        bins, binning, nominal = map(arguments.pop, ("bins", "binning", "nominal"))
        discretiser = Discretiser(bins, binning, cuts, nominal)
        return command(frame=frame.drop(columns=list(ignore)), discretiser=discretiser, **arguments)

    wrapped = with_reading(*TABLE)(run)
    for flag in reversed(TABLE_FLAGS):
        wrapped = flag(wrapped)
    return click.argument("table")(wrapped)


def table_for(model: Network, table: str, reading: Reading) -> pd.DataFrame:
    """Only what the model knows as numbers is read as numbers, so ids and codes stay whole.

    The columns and values that the model cannot use are named on standard error.
    """
    from metasift.messages.readers.frame import read_table
    from metasift.metanet.network.frames import match_columns
    from metasift.metanet.network.variables import as_number, state_name

    numeric = {
        each.name.strip().casefold()
        for each in model.variables
        if each.cuts or all(state_name(as_number(state)) == state for state in each.states)
    }
    frame = read_table(table, reading, lambda name: name.strip().casefold() not in numeric)
    codes, used = model.encode(frame).codes, match_columns(list(frame.columns), model.nodes)
    if unused := [column for column in frame.columns if column not in used.values()]:
        note(f"not in the model, so unused: {', '.join(unused)}")
    for name, column in used.items():
        if len(odd := frame[column][codes[model.position(name)] < 0].dropna()):
            note(f"{name}: {len(odd):,} unknown values, such as '{odd.iloc[0]}', are gaps")
    return frame


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def assignments(texts: Iterable[str], names: Iterable[str], flag: str) -> dict[str, str]:
    """NAME=VALUE pairs, where either side may itself hold an equals sign."""
    known = sorted(names, key=len, reverse=True)
    pairs: dict[str, str] = {}
    for text in texts:
        if "=" not in text:
            raise click.UsageError(f"{flag} takes NAME=VALUE, not {text!r}")
        name = next((n for n in known if text.startswith(f"{n}=")), text.partition("=")[0])
        if pairs.setdefault(name, text[len(name) + 1 :]) != text[len(name) + 1 :]:
            raise InputError(f"{flag} gives {name!r} two different values")
    return pairs


def echo_facts(facts: Mapping[str, object], as_json: bool) -> None:
    if as_json:
        echo_json(facts)
    else:
        echo_table(((name.replace("_", " "), _shown(value)) for name, value in facts.items()), "<")


def _shown(value: object) -> str:
    if isinstance(value, list):
        items = (" -> ".join(item) if isinstance(item, tuple) else item for item in value)
        return ", ".join(items) or "none"
    return f"{value:.6f}" if isinstance(value, float) else str(value)


def write_csv(frame: pd.DataFrame, out: str) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    import math

    from metasift.messages.exchange import FORMULA
    from metasift.metanet.network.variables import as_number, state_name

    def cell(value: object) -> str:
        text = state_name(value)
        runs = text.lstrip().startswith(FORMULA) and math.isnan(as_number(text))
        return "'" * runs + (CONTROL.sub(lambda c: printable(c[0]), text) if out == "-" else text)

    safe = frame.apply(lambda column: column.map(cell, na_action="ignore")).rename(columns=cell)
    with click.open_file(out, "wb") as file:
        file.write(safe.to_csv(index=False, lineterminator="\n").encode())
