"""Writes docs/commands.md from the commands' own help."""

from pathlib import Path

import click

from metasift.cli.main import main

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
HEAD = """# Commands

Generated from `--help` by `python -m tests.docs.reference`. Commands that change a store need the
daemon on it stopped; while it runs, use its [HTTP API](http.md).
"""


def commands(group=main, parent=None):
    """The context of every command that is not a group."""
    parent = parent or click.Context(group, info_name="metasift", terminal_width=100)
    for name in group.list_commands(parent):
        context = click.Context(command := group.get_command(parent, name), parent, name)
        yield from commands(command, context) if isinstance(command, click.Group) else [context]


def page():
    parts = (f"\n## {c.command_path}\n\n```text\n{c.get_help()}\n```\n" for c in commands())
    return HEAD + "".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
