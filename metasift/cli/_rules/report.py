"""`metasift rules report`."""

import click

from metasift.cli._rules.shared import json_option
from metasift.cli._terminal import echo_json, echo_table, percent
from metasift.cli.options import with_settings
from metasift.config.settings import Settings


@click.command("report")
@json_option
@with_settings("state")
def command(as_json: bool, settings: Settings) -> None:
    """Print the coverage, accuracy and trust of the rules that the store last used."""
    import msgspec

    from metasift.engine.sifter import Sifter

    # The file may have been edited or broken since; the store has the rules that were in force.
    with Sifter(
        settings.state, msgspec.structs.replace(settings, rules=None), read_only=True
    ) as sifter:
        report = sifter.classifier.experts.report()
    if as_json:
        echo_json(report)
    elif not report:
        click.echo("This store has no rules in force; give --rules to `filter` or `run`.")
    else:
        header = ("statement", "fired", "coverage", "labelled", "accuracy", "trust", "rule")
        rows = [
            (
                *(each["name"], each["fired"], percent(each["coverage"]), each["labelled"]),
                *(percent(each["accuracy"]), f"{each['trust']:.2f}", each["rule"]),
            )
            for each in report
        ]
        echo_table([header, *rows], "<>>>>><")
