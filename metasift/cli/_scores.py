"""The report of `metasift evaluate`, for a terminal."""

from collections import Counter
from typing import Any

import click

from metasift.cli._terminal import counted, echo_table, percent

GRID_CLASSES = 8  # with more, the commonest mistakes are listed instead
MISTAKES = 15


def echo_report(report: dict[str, Any]) -> None:
    counts = f"{report['messages']:,} messages, {report['scored']:,} scored"
    late = f" {report['delay']:,} messages late" if report["delay"] else ""
    click.echo(f"{counts}, {report['learned']:,} labels learned{late}")
    if report["repeats"]:
        click.echo(f"{counted(report['repeats'], 'repeated row')} counted once")
    if report["rejected"]:
        click.echo(f"{counted(report['rejected'], 'record')} refused")
    for section in _errors, _classes, _confusion, _calibration:
        click.echo()
        section(report)
    regimes = len({change["regime"] for change in report["regimes"]})
    adopted = sum(each["result"] == "adopted" for each in report["retrainings"])
    if regimes > 1 or adopted:
        click.echo(f"\nRegimes found: {regimes}. Retrainings adopted: {adopted}.")


def _errors(report: dict[str, Any]) -> None:
    baselines = report["baselines"]
    echo_table(
        [
            ("", "Error"),
            ("metasift", percent(report["error"])),
            ("majority label", percent(baselines["majority"])),
            ("last label", percent(baselines["last_label"])),
        ]
    )
    unsure, rest = percent(report["unsure"]), percent(report["error_when_sure"])
    click.echo(f"Routed unsure: {unsure}. Error on the rest: {rest}.")


def _classes(report: dict[str, Any]) -> None:
    rows = [
        (name, each["support"], *(percent(each[key]) for key in ("precision", "recall", "f1")))
        for name, each in report["classes"].items()
    ]
    echo_table([("Class", "Messages", "Precision", "Recall", "F1"), *rows])


def _confusion(report: dict[str, Any]) -> None:
    confusion, names = report["confusion"], list(report["classes"])
    if len(names) <= GRID_CLASSES:
        rows = [(t, *(confusion[t].get(g, 0) for g in names)) for t in names if t in confusion]
        click.echo("Confusion (a row for each true label, a column for each decided one)")
        echo_table([("", *names), *rows])
        return
    mistakes = Counter(
        {(t, g): n for t, row in confusion.items() for g, n in row.items() if g and g != t}
    )
    listed = [(*pair, count) for pair, count in mistakes.most_common(MISTAKES)]
    click.echo("Confusion (the commonest mistakes; --json has all)")
    echo_table([("True", "Decided", "Messages"), *listed], "<<>")


def _calibration(report: dict[str, Any]) -> None:
    calibration = report["calibration"]
    rows = [
        (
            f"{b['from']:.1f}-{b['to']:.1f}",
            b["count"],
            *map(percent, (b["confidence"], b["accuracy"])),
        )
        for b in calibration["bins"]
    ]
    click.echo(f"Calibration (expected calibration error {percent(calibration['ece'])})")
    echo_table([("Confidence", "Messages", "Claimed", "Right"), *rows])
