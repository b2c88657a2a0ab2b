"""The flags of every command that reads users' files."""

import functools
from collections.abc import Callable
from typing import Any, get_args

import click

from metasift.cli.options import Command
from metasift.config.reading import DateOrder, Format, Reading

FLAGS: dict[str, dict[str, Any]] = {
    "format": {"type": click.Choice(get_args(Format)), "help": "If the file does not show it."},
    "encoding": {"metavar": "NAME", "help": "Such as cp1252 or utf-16 [utf-8]."},
    "delimiter": {"metavar": "CHAR", "help": "What separates cells: a character, or 'tab'."},
    "decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark in a table."},
    "date_order": {"type": click.Choice(get_args(DateOrder)), "help": "How to read 01/02/2024."},
    "label": {"metavar": "NAME", "help": "Give every message this label, and learn it."},
}
TABLE = ("format", "encoding", "delimiter", "decimal")
RECORDS = (*TABLE, "date_order")
MESSAGES = (*RECORDS, "label")


def with_reading(*names: str) -> Callable[[Command], Command]:
    """Give a command the named reading flags (by default RECORDS); pass it `reading`."""
    names = names or RECORDS

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> Any:
            flags = {name: arguments.pop(f"reading_{name}") for name in names}
            if flags.get("delimiter") in ("tab", r"\t"):
                flags["delimiter"] = "\t"
            try:
                reading = Reading(**{k: v for k, v in flags.items() if v is not None})
            except ValueError as error:
                raise click.UsageError(str(error)) from None
            return command(reading=reading, **arguments)

        wrapped: Command = run
        for name in reversed(names):
            flag = "--" + name.replace("_", "-")
            wrapped = click.option(flag, f"reading_{name}", **FLAGS[name])(wrapped)
        return wrapped

    return decorate
