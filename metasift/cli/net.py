"""`metasift net`: Bayesian networks and metanetworks on tables."""

import click

from metasift.cli._net import ask, files, judge, learn

COMMANDS = (
    *(learn.learn, learn.relevance),
    *(ask.query, ask.predict, ask.sample),
    *(judge.score, judge.compare),
    *(files.show, files.draw, files.convert),
)


@click.group(commands=COMMANDS)
def command() -> None:
    """Learn, query and draw Bayesian networks and metanetworks."""
