"""`metasift demo`: the daemon on a synthetic support desk."""

import itertools
import sys

import click
import msgspec

from metasift.cli.options import with_settings
from metasift.config.settings import Settings


@click.command()
@click.option(
    "--rate", type=click.FloatRange(1, 5000), default=80, metavar="N", help="Tickets a second [80]."
)
@click.option("--seed", type=int, default=0, metavar="N", help="Another stream of the same kind.")
@click.option(
    "--print",
    "count",
    type=click.IntRange(min=0),
    metavar="N",
    help="Print N tickets and their late labels as JSON lines, and start nothing.",
)
@click.option("--labelled", is_flag=True, help="With --print: put each label in its ticket.")
@with_settings("http.host", "http.port")
def command(settings: Settings, rate: float, seed: int, count: int | None, labelled: bool) -> None:
    """Watch the daemon learn a synthetic support desk.

    An incident changes what is urgent, and later ends. The store is temporary.
    """
    if count is not None:
        _print_stream(count, seed, labelled)
    elif labelled:
        raise click.UsageError("--labelled goes with --print")
    else:
        _serve(settings, rate, seed)


def _print_stream(count: int, seed: int, labelled: bool) -> None:
    from metasift.daemon.demo.desk import support_desk, tickets

    records = itertools.islice(tickets(seed), count) if labelled else support_desk(count, seed)
    sys.stdout.buffer.writelines(msgspec.json.encode(record) + b"\n" for record in records)
    sys.stdout.flush()


def _serve(settings: Settings, rate: float, seed: int) -> None:
    from metasift.cli._daemon import daemon_process
    from metasift.daemon.demo.setup import demo_settings

    with daemon_process() as stop, demo_settings(settings.http, rate) as demo:
        from metasift.daemon.demo.feeder import Feeder
        from metasift.daemon.service import serving

        with serving(demo, [lambda worker: Feeder(worker, rate, seed)]) as service:
            click.echo(f"Dashboard: {service.url}/  (Ctrl-C stops the demo)")
            stop.wait()
