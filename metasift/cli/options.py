"""Flags that several commands share. Each one overrides the setting of the same meaning."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import click

from metasift.config.load import load_settings

Command: TypeAlias = Callable[..., Any]

# setting -> (flag, click's arguments)
FLAGS: dict[str, tuple[str, dict[str, Any]]] = {
    "state": ("--state", {"metavar": "DIR", "help": "The store's folder [metasift-state]."}),
    "rules": ("--rules", {"metavar": "FILE", "help": "Expert rules."}),
    "min_confidence": (
        "--min-confidence",
        {"metavar": "P", "help": "Route less confident decisions to 'unsure'."},
    ),
    "review_budget": (
        "--review-budget",
        {"metavar": "SHARE", "help": "Share of messages to flag for labelling."},
    ),
    "capacity": (
        "--capacity",
        {"metavar": "ROUTE=N/PERIOD", "multiple": True, "help": "Limit a route: urgent=200/1h."},
    ),
    "semantic.enabled": (
        "--semantic",
        {"is_flag": True, "default": None, "help": "Add sentence vectors as evidence."},
    ),
    "model.context": (
        "--context",
        {"metavar": "FIELD", "multiple": True, "help": "Use just these attributes as context."},
    ),
    "precedents.measure": ("--measure", {"metavar": "NAME", "help": "How to compare precedents."}),
    "fields.id": ("--id-field", {"metavar": "FIELD", "help": "The field that holds the id."}),
    "fields.text": (
        "--text-field",
        {"metavar": "FIELD", "multiple": True, "help": "A field that holds text; repeatable."},
    ),
    "fields.ts": ("--ts-field", {"metavar": "FIELD", "help": "The field that holds the time."}),
    "fields.label": (
        "--label-field",
        {"metavar": "FIELD", "help": "The field that holds the label."},
    ),
    "fields.ignore": (
        "--ignore-field",
        {"metavar": "FIELD", "multiple": True, "help": "A field to leave out; repeatable."},
    ),
    "follow.files": (
        "--follow",
        {"metavar": "FILE", "multiple": True, "help": "Read a growing file; repeatable."},
    ),
    "links.page_field": ("--page-field", {"metavar": "FIELD", "help": "The field with the page."}),
    "links.session_field": (
        "--session-field",
        {"metavar": "FIELD", "help": "The field with the session."},
    ),
    "http.host": ("--host", {"metavar": "ADDRESS", "help": "Address to listen on [127.0.0.1]."}),
    "http.port": ("--port", {"metavar": "N", "help": "Port to listen on; 0 picks a free one."}),
}
FIELDS = tuple(name for name in FLAGS if name.startswith("fields."))
DECIDING = (
    *("rules", "min_confidence", "review_budget", "capacity"),
    *("semantic.enabled", "model.context", "precedents.measure"),
)


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Give a command --config, --set and the named settings' flags; pass it `settings`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(config: str | None, assignments: tuple[str, ...], **arguments: Any) -> Any:
            overrides: dict[str, Any] = {}
            for assignment in assignments:
                name, equals, value = assignment.partition("=")
                if not equals:
                    raise click.UsageError("--set takes NAME=VALUE, such as http.port=8000")
                overrides[name.strip()] = value
            for name in names:
                if (given := arguments.pop(name.replace(".", "_"))) not in (None, ()):
                    overrides[name] = given
            return command(settings=load_settings(config, overrides), **arguments)

        wrapped: Command = click.option(
            "--set", "assignments", metavar="NAME=VALUE", multiple=True, help="Any other setting."
        )(run)
        for name in reversed(names):
            flag, details = FLAGS[name]
            wrapped = click.option(flag, name.replace(".", "_"), **details)(wrapped)
        return click.option("--config", metavar="FILE", help="Settings in TOML.")(wrapped)

    return decorate
