"""`metasift rules ask`."""

from typing import Any

import click

from metasift.cli._examples import messages_in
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
from metasift.cli._terminal import echo_json, echo_table
from metasift.cli.options import FIELDS, with_settings
from metasift.config.reading import Reading
from metasift.config.settings import Settings


@click.command("ask")
@click.argument("file", metavar="RULES")
@click.argument("targets", metavar="CONDITION...", nargs=-1, required=True)
@given_option
@sampling_options
@json_option
@with_settings(*FIELDS)
@with_reading()
def command(
    file: str,
    targets: tuple[str, ...],
    given: str | None,
    sample: str | None,
    as_json: bool,
    settings: Settings,
    reading: Reading,
    **sampling: Any,
) -> None:
    """Print the probability of each CONDITION, with no target fixed in advance."""
    from metasift.metanet.experts.parser import parse_condition
    from metasift.metanet.experts.reconcile.joint import Question, answer

    rulebook = read_rulebook(file)
    rows = messages_in(sample, settings, reading) if sample else []
    within = parse_condition(given, "--given", rulebook.domains) if given else None
    asked = [Question(parse_condition(t, "CONDITION", rulebook.domains), within) for t in targets]
    note_strangers([within, *(q.target for q in asked)], rulebook, rows, settings.fields.label)
    found = answer(rulebook, asked, rows, settings.fields, **sampling)
    probabilities = dict(zip(targets, found.probabilities.tolist(), strict=True))
    trusts = list(zip((s.title for s in rulebook.statements), found.trusts.tolist(), strict=True))
    note_doubts(rulebook.statements, found.trusts.tolist())
    if as_json:
        statements = [{"name": name, "trust": trust} for name, trust in trusts]
        size = {"effective_sample_size": found.effective_draws}
        echo_json({"probabilities": probabilities, "statements": statements, **size})
        return
    echo_table([("condition", "probability"), *((t, f"{p:.3f}") for t, p in probabilities.items())])
    click.echo()
    echo_table([("statement", "trust"), *((name, f"{trust:.3f}") for name, trust in trusts)])
    echo_draws(found.effective_draws, sampling["draws"])
