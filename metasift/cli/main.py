"""The `metasift` command: it finds the others, and turns errors into one line."""

import importlib
import io
import os
import pkgutil
import sys
from pathlib import Path
from typing import Any

import click

from metasift.errors import MetasiftError

HELPERS = {"main", "options"}


class Commands(click.Group):
    """Each module of this package is a command, and is imported only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
        commands = (name for name in names if name not in HELPERS and name[0] != "_")
        return sorted(name.replace("_", "-") for name in commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"metasift.cli.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # The reader has what it wanted. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except (MetasiftError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="metasift")
def main() -> None:
    """Filter and route message streams, and keep learning."""
    # Our matrices are small: further BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may not fit the locale's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
