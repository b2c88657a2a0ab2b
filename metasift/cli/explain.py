"""`metasift explain`"""

from collections.abc import Iterable, Sequence
from typing import Any

import click

from metasift.cli._startup import load_engine
from metasift.cli._terminal import echo_json, echo_table, moment, percent, printable
from metasift.cli.options import with_settings
from metasift.config.settings import Settings

SHOWN = 8  # rows of a table
EXCERPT = 70


@click.command("explain")
@click.argument("id_", metavar="ID")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@with_settings("state", "precedents.measure", "semantic.enabled")
def command(id_: str, as_json: bool, settings: Settings) -> None:
    """Show why a message got its decision, also while the daemon runs.

    The probabilities and the evidence are those of the decision. The words, attributes and
    precedents are weighed by the model as it is now.
    """
    load_engine()
    from metasift.engine.sifter import Sifter

    with Sifter(settings.state, settings, read_only=True) as sifter:
        found = sifter.explain(id_)
    if as_json:
        echo_json(found)
        return
    echo_table(_summary(found), "<")
    ranked = _top(found["probabilities"].items())
    _section(("Class", "Probability"), [(name, percent(chance)) for name, chance in ranked])
    label = ranked[0][0] if ranked else found["label"]  # not the decision's, if that was overruled
    _influences("Evidence", label, found["evidence"].items())
    _influences("Word", label, {w["word"]: w["influence"] for w in found["words"]}.items())
    attributes = [(f"{a['name']} = {a['value']}", a["influence"]) for a in found["attributes"]]
    _influences("Attribute", label, attributes)
    _network(found["network"] or {})
    rules = [
        (r["name"] or f"line {r['line']}", percent(r["trust"]), r["rule"]) for r in found["rules"]
    ]
    _section(("Rule", "Trust", "Statement"), rules, "<><")
    cases = [
        (p["id"], f"{p['similarity']:.2f}", p["label"], _excerpt(p)) for p in found["precedents"]
    ]
    _section(("Precedent", "Similarity", "Label", "Message"), cases, "<><")


def _summary(found: dict[str, Any]) -> list[tuple[str, str]]:
    regime, match = found["regime"], found["match"]
    rows = {
        "Message": f"{found['id']}: {_excerpt(found['message'])}",
        "Decision": f"{found['label'] or 'no label known'} at {percent(found['confidence'])},"
        f" routed {found['route']} on {moment(found['at'])}"
        if found["route"]
        else "none; it was imported as a precedent",
        "Overruled by": match and f"a precedent ({match['match']}) labelled {match['label']}",
        "True label": found["true_label"],
        "Context": ", ".join(f"{c['attribute']} = {c['value']}" for c in found["contexts"]),
        "Regime": f"{regime['number']} {regime['name'] or ''}",
    }
    return [(name, text) for name, text in rows.items() if text]


def _network(network: dict[str, Any]) -> None:
    """The part of the metanetwork over attributes."""
    nodes = [(f"{a['name']} = {a['state']}", a["influence"]) for a in network.get("attributes", [])]
    _influences("Network node", network.get("label"), nodes)
    context = [
        (f"{c['name']} = {c['state']}", percent(c["probability"]), "inferred" * c["inferred"])
        for c in network.get("context", [])
    ]
    _section(("Network context", "Probability", ""), context, "<><")


def _influences(kind: str, label: str | None, weights: Iterable[tuple[str, float]]) -> None:
    rows = [(name, f"{weight:+.2f}") for name, weight in _top(weights) if abs(weight) >= 0.005]
    _section((kind, f"For {label}"), rows)


def _top(pairs: Iterable[tuple[str, float]]) -> list[tuple[str, float]]:
    return sorted(pairs, key=lambda pair: -abs(pair[1]))[:SHOWN]


def _section(header: Sequence[str], rows: Sequence[Sequence[object]], align: str = "<>") -> None:
    if rows:
        click.echo()
        echo_table([header, *rows], align)


def _excerpt(message: dict[str, Any]) -> str:
    fields = ", ".join(f"{name}={value}" for name, value in message["attributes"].items())
    text = printable(" ".join(message["text"].split()) or fields)
    return text if len(text) <= EXCERPT else text[: EXCERPT - 1] + "…"
