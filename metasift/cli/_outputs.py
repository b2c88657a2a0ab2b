"""Files that a command writes."""

from pathlib import Path

from metasift.errors import InputError


def spare_inputs(flag: str, out: str | None, *inputs: str | None) -> None:
    """Raise InputError if `out` is one of the files that the command reads."""
    if out and out != "-" and Path(out).exists():
        for path in map(Path, filter(None, inputs)):
            if path.exists() and path.samefile(out):
                raise InputError(f"{flag} would overwrite the input {out}")
