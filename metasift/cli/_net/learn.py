"""`net learn` and `net relevance`: from a table to a model."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise, permutations
from typing import TYPE_CHECKING, Any

import click

from metasift.cli._net.common import echo_facts, json_flag, note, with_table
from metasift.cli._net.files import facts_of
from metasift.cli._terminal import echo_json, echo_table

if TYPE_CHECKING:
    import pandas as pd

    from metasift.networks import Discretiser, Network

METHODS = ("ordering", "heuristic", "heuristic-ties", "cheng-greiner", "exact")
ARCS: dict[str, Any] = {"metavar": "'A->B'", "multiple": True}
COLUMNS: dict[str, Any] = {"metavar": "COLUMN", "multiple": True}


@click.command()
@with_table
@click.option("--out", metavar="FILE", required=True, help="The model: .bif, .json or .svg.")
@click.option("--method", type=click.Choice(METHODS), default=METHODS[0], help="[ordering]")
@click.option("--score", type=click.Choice(["jeffreys", "mdl", "ch"]), help="What to optimise.")
@click.option("--arc", **ARCS, help="Draw the graph yourself, and learn only its tables.")
@click.option("--require", **ARCS, help="An arc that the graph must have.")
@click.option("--forbid", **ARCS, help="An arc that it must not have.")
@click.option("--order", metavar="'A->B->C'", help="Allow no arc against this order.")
@click.option("--max-parents", type=click.IntRange(0), help="Of any one node.")
@click.option("--epsilon", type=click.FloatRange(0), default=0.01, help="For cheng-greiner [0.01].")
@click.option("--iterations", type=click.IntRange(0), help="Pairs that a heuristic considers.")
@click.option("--pseudo-count", type=click.FloatRange(0), default=1.0, help="Added to counts [1].")
@click.option(
    "--meta", type=click.Choice(["C", "R", "RC"], case_sensitive=False), help="Learn a metanetwork."
)
@click.option("--target", metavar="COLUMN", help="What the metanetwork is to predict.")
@click.option("--context", **COLUMNS, help="A contextual column; without any, they are found.")
@click.option("--meta-context", **COLUMNS, help="A column that is context to the context.")
@click.option("--depth", type=click.IntRange(2), default=2, help="Most levels to find [2].")
@click.option("--estimator", type=click.Choice(["likelihood", "hybrid"]), help="Of relevance.")
@json_flag
def learn(
    frame: pd.DataFrame, discretiser: Discretiser, out: str, as_json: bool, **flags: Any
) -> None:
    """Learn a network, or with --meta a metanetwork, from a table."""
    from metasift import networks
    from metasift.metanet.network.learning import find_structure, fit_tables

    networks.writer_for(out)
    drawn = _arcs(flags["arc"])
    undrawn = set(permutations(frame.columns, 2)) - set(drawn) if drawn else ()
    search = networks.Search(
        require=[*drawn, *_arcs(flags["require"])],
        forbid=[*undrawn, *_arcs(flags["forbid"])],
        order=_chain(flags["order"]) if flags["order"] else (),
        **{n: flags[n] for n in ("method", "score", "max_parents", "epsilon", "iterations")},
    )
    context = [flags["context"], flags["meta_context"]]
    model: networks.Network
    if flags["meta"] or any(context):
        model = networks.learn_metanetwork(
            frame,
            flags["target"],
            context if any(context) else None,
            control=flags["meta"] or "RC",
            depth=flags["depth"],
            estimator=flags["estimator"] or "likelihood",
            search=search,
            discretiser=discretiser,
            pseudo_count=flags["pseudo_count"],
        )
        work = {}
    elif flags["target"] or flags["estimator"]:
        raise click.UsageError("--target and --estimator are for a metanetwork: add --meta RC")
    else:
        sample = discretiser.sample(frame)
        found = find_structure(sample, search)
        model = fit_tables(sample, found.graph, flags["pseudo_count"])
        work = {"iterations": found.iterations, "structures": found.structures}
    networks.save(model, out)
    _note_odd_columns(model, len(frame))
    echo_facts({"rows": len(frame), **facts_of(model), **work}, as_json)


def _note_odd_columns(model: Network, rows: int) -> None:
    """Name the columns that are probably ids or numbers with a unit, or spell a state twice."""
    from metasift.metanet.network.frames import FEW_NUMBERS

    for variable in model.variables:
        if not variable.cuts and len(variable.states) > max(FEW_NUMBERS, rows / 2):
            note(
                f"column {variable.name!r}: most rows have their own state, such as "
                f"{variable.states[0]!r}; write plain numbers, or --ignore it"
            )
        elif twins := variable.twins():
            note(f"column {variable.name!r}: {' and '.join(map(repr, twins))} are different states")


def _chain(text: str) -> list[str]:
    if "->" not in text:
        raise click.UsageError(f"write arcs as 'A->B', in quotes, not as {text!r}")
    return [name.strip() for name in text.split("->")]


def _arcs(texts: Iterable[str]) -> list[tuple[str, str]]:
    return [arc for text in texts for arc in pairwise(_chain(text))]


@click.command()
@with_table
@click.option("--target", metavar="COLUMN", required=True, help="What is to be predicted.")
@click.option("--context", **COLUMNS, help="A contextual column; without any, they are found.")
@json_flag
def relevance(
    frame: pd.DataFrame,
    discretiser: Discretiser,
    target: str,
    context: tuple[str, ...],
    as_json: bool,
) -> None:
    """Estimate how much each column matters to the target, in each context."""
    from metasift.networks import estimate_relevance, find_context

    contexts = context or find_context(frame, target, discretiser)[:1]
    psi = estimate_relevance(frame, target, contexts, discretiser)
    if as_json:
        echo_json(psi.to_dict("index"))
    else:
        rows = ([name, *(f"{share:.2f}" for share in column)] for name, column in psi.items())
        echo_table([["", *psi.index], *rows])
