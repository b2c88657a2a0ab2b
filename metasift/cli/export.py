"""`metasift export`"""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import click

from metasift.cli.options import with_settings
from metasift.config.settings import Settings

OTHER_TABLES = (".tsv", ".xls", ".xlsx", ".ods", ".parquet")


@click.command("export")
@click.argument("file", default="-")
@click.option(
    "--format",
    "format_",
    type=click.Choice(["jsonl", "csv"]),
    help="[csv for FILE.csv, else jsonl]",
)
@with_settings("state")
def command(file: str, format_: str | None, settings: Settings) -> None:
    """Write the labelled messages to FILE or standard output, also while the daemon runs."""
    import gzip

    from metasift.engine.transfer import export_csv, export_json
    from metasift.storage.backup import replacing
    from metasift.storage.store import Store

    name = file.lower()
    if not format_ and name.removesuffix(".gz").endswith(OTHER_TABLES):
        raise click.UsageError(f"{file}: an export is JSON lines or CSV; end its name in .csv")
    as_csv = format_ == "csv" if format_ else name.endswith((".csv", ".csv.gz"))
    with ExitStack() as stack:
        store = stack.enter_context(Store.reader(settings.state))
        out: IO[bytes] | gzip.GzipFile = sys.stdout.buffer
        if file != "-":
            out = stack.enter_context(stack.enter_context(replacing(Path(file), store)).open("wb"))
        if name.endswith(".gz"):
            out = stack.enter_context(gzip.GzipFile("", "wb", fileobj=out))
        count = (
            export_csv(store, out.write, settings.limits)
            if as_csv
            else export_json(store, out.write)
        )
        out.flush()
    if file != "-":
        click.echo(f"Exported {count:,} precedents to {file}.")
