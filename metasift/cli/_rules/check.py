"""`metasift rules check`."""

from collections import Counter

import click

from metasift.cli._rules.shared import json_option, read_rulebook
from metasift.cli._terminal import echo_json, echo_table, percent

SHOWN = 40


@click.command("check")
@click.argument("rules")
@click.option("--all", "everything", is_flag=True, help=f"List every finding, not just {SHOWN}.")
@json_option
def command(rules: str, everything: bool, as_json: bool) -> None:
    """Check the syntax of RULES, and list its conflicts, copies and overlaps."""
    from metasift.metanet.experts.reconcile.overlaps import findings

    rulebook = read_rulebook(rules)
    found = findings(rulebook)
    counts = Counter(finding.kind for finding in found)
    if as_json:
        listed = [
            {"kind": kind, "rules": [each.title for each in statements], "shares": shares}
            for kind, statements, shares in found
        ]
        echo_json({"statements": len(rulebook.statements), "findings": listed})
    else:
        click.echo(
            f"Statements: {len(rulebook.statements)}. Conflicts: {counts['conflict']}. "
            f"Other overlaps: {counts['overlap']}. Copies: {counts['copy']}. "
            f"Never firing: {counts['never']}."
        )
        shown = found if everything else found[:SHOWN]
        rows = [
            (kind, *(each.title for each in pair), *map(percent, shares))
            if shares
            else (kind, pair[0].title, "", "", "")
            for kind, pair, shares in shown
        ]
        if rows:
            click.echo()
            echo_table([("finding", "A", "B", "of A in B", "of B in A"), *rows], "<<<>")
        if len(shown) < len(found):
            click.echo(f"... and {len(found) - len(shown):,} more; --all lists them.")
