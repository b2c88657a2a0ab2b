"""`metasift evaluate`"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from metasift.cli._outputs import spare_inputs
from metasift.cli._reading import with_reading
from metasift.cli._scores import echo_report
from metasift.cli._terminal import Complaints, echo_json, printable
from metasift.cli.options import DECIDING, FIELDS, with_settings
from metasift.config.reading import Reading
from metasift.config.settings import Settings
from metasift.errors import InputError
from metasift.messages.types import Message, Rejected

STEP = 2000  # events between two updates of the progress bar


@click.command("evaluate")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--delay", type=click.IntRange(0), default=0, metavar="N", help="Labels come N messages late."
)
@click.option(
    "--label-every", type=click.IntRange(1), default=1, metavar="K", help="Learn one label in K."
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option(
    "--html",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="FILE",
    help="Also write the report as a page with charts.",
)
@with_settings(*DECIDING, *FIELDS)
@with_reading()
def command(
    files: Sequence[str],
    delay: int,
    label_every: int,
    as_json: bool,
    html: Path | None,
    settings: Settings,
    reading: Reading,
) -> None:
    """Measure how well labelled messages are classified, leaving no state.

    Each message is decided before its label is learned, as it would be in service.
    """
    if html:
        _check_target(html, files)
    report = _evaluate(files, delay, label_every, settings, reading)
    (echo_json if as_json else echo_report)(report)
    if html:
        from metasift.daemon.dashboard.report import as_html

        title = ", ".join("standard input" if file == "-" else Path(file).name for file in files)
        html.write_text(as_html(report, title), encoding="utf-8")
        click.echo(printable(f"The charts are in {html}."), err=True)


def _check_target(html: Path, files: Sequence[str]) -> None:
    """Before the evaluation, which may be long."""
    if not html.parent.is_dir():
        raise InputError(f"cannot write {html}: there is no folder {html.parent}")
    spare_inputs("--html", str(html), *files)
    if html.is_file() and html.suffix.lower() not in (".html", ".htm"):  # as in `--html *.csv`
        raise InputError(f"--html would overwrite {html}, which is not a page; name a .html file")


def _evaluate(
    files: Sequence[str], delay: int, label_every: int, settings: Settings, reading: Reading
) -> dict[str, Any]:
    from rich.console import Console
    from rich.progress import Progress

    from metasift.engine.evaluation import Evaluation
    from metasift.engine.sifter import Sifter
    from metasift.messages.readers.columns import LISTED, missing_column
    from metasift.messages.readers.paths import size_of
    from metasift.messages.readers.read import read_events

    sizes = list(map(size_of, files))
    console, complaints = Console(stderr=True), Complaints()
    bar = Progress(console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task("Evaluating", total=None if None in sizes else sum(filter(None, sizes)))
    fields: dict[str, Any] = {}
    with bar, Sifter(None, settings) as sifter:
        evaluation = Evaluation(sifter, delay, label_every)
        for file in files:
            batches = read_events(file, settings, reading, lambda n: bar.advance(task, n))
            for batch in map(list, batches):
                for event in batch:
                    if isinstance(event, Rejected):
                        complaints.add(event.origin, event.reason)
                    elif isinstance(event, Message) and len(fields) <= LISTED:
                        fields |= event.attributes
                for start in range(0, len(batch), STEP):
                    evaluation.feed(batch[start : start + STEP])
                    bar.update(task, description=f"{evaluation.messages:,} messages")
        if report := evaluation.report():
            return report
    if not evaluation.messages:
        raise InputError(f"there is no message in {', '.join(files)}")
    if not fields:
        raise InputError(f"no message in {', '.join(files)} has a label")
    raise missing_column(", ".join(files), settings.fields.label, "--label-field", fields)
