"""`metasift rules reconcile`."""

from itertools import compress
from typing import TYPE_CHECKING, Any

import click

from metasift.cli._examples import labelled, messages_in
from metasift.cli._reading import with_reading
from metasift.cli._rules.shared import (
    echo_draws,
    given_option,
    json_option,
    note_doubts,
    note_strangers,
    read_rulebook,
    sampling_options,
)
from metasift.cli._terminal import echo_json, echo_table, percent
from metasift.cli.options import FIELDS, with_settings
from metasift.config.reading import Reading
from metasift.config.settings import Settings

if TYPE_CHECKING:
    from metasift.metanet.experts.reconcile.problem import Problem, Reconciled

SHOWN_CELLS, SHOWN_CLASSES = 40, 3
WIDTH = 60  # if a cell's condition is longer, cells go by the statements that cover them


@click.command("reconcile")
@click.argument("file", metavar="RULES")
@click.option(
    "--method",
    type=click.Choice(["iterative", "bayesian"]),
    default="iterative",
    help="The fast algorithm [default], or random logical trees.",
)
@given_option
@sampling_options
@json_option
@with_settings(*FIELDS)
@with_reading()
def command(
    file: str,
    method: str,
    given: str | None,
    sample: str | None,
    as_json: bool,
    settings: Settings,
    reading: Reading,
    **sampling: Any,
) -> None:
    """Print each statement's trust, and an estimate for each cell of the domain."""
    from metasift.metanet.experts.matcher import aliases_of
    from metasift.metanet.experts.parser import parse_condition
    from metasift.metanet.experts.reconcile import bayesian, iterative
    from metasift.metanet.experts.reconcile.problem import Problem

    rulebook = read_rulebook(file)
    rows = labelled(messages_in(sample, settings, reading), settings) if sample else []
    within = parse_condition(given, "--given", rulebook.domains) if given else None
    note_strangers([within], rulebook, rows, settings.fields.label)
    problem = Problem(rulebook, rows, within, aliases_of(settings.fields))
    if method == "bayesian":
        result = bayesian.reconcile(problem, **sampling)
        note_doubts(problem.experts, result.trusts.tolist())
    else:
        result = iterative.reconcile(problem)
    report = as_data(problem, result)
    if as_json:
        echo_json(report)
        return
    echo_statements(report["statements"])
    click.echo()
    if report["cells"] is None:
        click.echo("There are too many cells to list; choose a part of the domain with --given.")
    else:
        echo_cells(report["cells"])
    if result.effective_draws is not None:
        echo_draws(result.effective_draws, sampling["draws"])


def as_data(problem: "Problem", result: "Reconciled") -> dict[str, Any]:
    from metasift.metanet.experts.writer import write_statement

    trusts, experts = result.trusts.tolist(), len(problem.experts)
    judged = [
        *zip(problem.written, (trusts[place] for place in problem.places), strict=True),
        *zip(problem.statements[experts:], trusts[experts:], strict=False),
    ]
    return {
        "statements": [
            {
                "name": s.title,
                "rule": write_statement(s),
                "confidence": s.confidence,
                "trust": trust,
            }
            for s, trust in judged
        ],
        "cells": None if problem.cells is None else cell_data(problem, result),
        "effective_sample_size": result.effective_draws,
    }


def cell_data(problem: "Problem", result: "Reconciled") -> list[dict[str, Any]]:
    """Boxes that lie in the same statements make one cell."""
    from metasift.metanet.experts.conditions import Or, joined
    from metasift.metanet.experts.writer import write_condition

    boxes, space = problem.cells or [], problem.space
    merged: dict[tuple[bool, ...], list[int]] = {}
    for at, box in enumerate(boxes):
        merged.setdefault(box.inside, []).append(at)
    cells = []
    for inside, places in merged.items():
        volumes = [space.volume(boxes[at].box) for at in places]
        estimates = volumes @ result.estimates[places] / sum(volumes)
        parts = [part for at in places if (part := space.describe(boxes[at].box))]
        cells.append(
            {
                "cell": write_condition(joined(Or, parts)) if parts else "everywhere",
                "statements": [each.title for each in compress(problem.statements, inside)],
                "measure": sum(volumes),
                "estimates": dict(zip(problem.classes, estimates.tolist(), strict=True)),
                "confidence": float(result.confidences[places[0]]),
                "abstain": bool(result.abstains[places[0]]),
            }
        )
    return cells


def echo_statements(statements: list[dict[str, Any]]) -> None:
    rows = [(each["name"], f"{each['trust']:.4f}", each["rule"]) for each in statements]
    echo_table([("statement", "trust", "rule"), *rows], "<><")


def echo_cells(cells: list[dict[str, Any]]) -> None:
    shown = cells
    if len(cells) > SHOWN_CELLS:
        shown = sorted(cells, key=lambda cell: -cell["measure"])[:SHOWN_CELLS]
    short = all(len(cell["cell"]) <= WIDTH for cell in shown)
    rows = []
    for cell in shown:
        likeliest = sorted(cell["estimates"].items(), key=lambda pair: -pair[1])[:SHOWN_CLASSES]
        answer = "(abstain)" if cell["abstain"] else likeliest[0][0]
        estimates = ", ".join(f"{label} {share:.4f}" for label, share in likeliest)
        sure, size = f"{cell['confidence']:.4f}", percent(cell["measure"])
        where = cell["cell"] if short else " + ".join(cell["statements"]) or "(no statement)"
        rows.append((answer, estimates, sure, size, where))
    echo_table([("answer", "estimates", "confidence", "measure", "cell"), *rows], "<<>><")
    if len(shown) < len(cells):
        click.echo(f"... and {len(cells) - len(shown):,} smaller cells; see --given and --json.")
