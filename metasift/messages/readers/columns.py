"""Matching the fields that the settings name to the columns that a file has."""

import difflib
import re
from collections.abc import Collection, Iterable

from metasift.config.fields import Fields
from metasift.errors import InputError
from metasift.messages.readers.rows import folded

LISTED = 40
PROSE_WORDS = 4  # on average, in the cells of a column that is surely text
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff"  # Thai, Japanese and Chinese
WORD = rf"[{UNSPACED}]{{1,3}}|[^\s{UNSPACED}]+"  # slow to compile, and seldom needed


def named_fields(fields: Fields) -> dict[str, str]:
    """Each special field's name, and the flag that sets it."""
    return {
        **dict.fromkeys(fields.ignore, "--ignore-field"),
        fields.ts: "--ts-field",
        fields.id: "--id-field",
        fields.label: "--label-field",
        **dict.fromkeys(fields.text, "--text-field"),
    }


def matched(names: list[str], wanted: Iterable[str]) -> list[str]:
    """The names, with each that is another spelling of a wanted one spelled as wanted."""
    names = list(names)
    keys = list(map(folded, names))
    for name in wanted:
        if name not in names and folded(name) in keys:
            found = names[keys.index(folded(name))]
            names = [name if each == found else each for each in names]
    return names


def check_fields(
    origin: str, fields: Fields, names: Collection[str], excused: Iterable[str] = ()
) -> None:
    """The fields that the user named must exist; those with the default names need not.

    Nor need one to ignore, unless it is there in another spelling, and so would be read.
    """
    read = {folded(name) for name in names if name not in fields.ignore}
    absent = (name for name in fields.ignore if folded(name) not in read)
    optional = {*named_fields(Fields()), *absent, *excused}
    if {fields.id, fields.label} <= set(names) <= fields.of_feedback | {""}:
        return
    for name, flag in named_fields(fields).items():
        if name not in names and name not in optional:
            raise missing_column(origin, name, flag, names)


def missing_column(origin: str, name: str, flag: str, names: Collection[str]) -> InputError:
    known = [each for each in names if each]
    close = [each for each in known if folded(name) in map(folded, (each, each.split(".")[-1]))]
    close = close or difflib.get_close_matches(name, known, n=1)
    listed = ", ".join(map(repr, known[:LISTED])) + (", ..." if len(known) > LISTED else "")
    hint = f", perhaps {close[0]!r}" if close else ""
    return InputError(f"{origin} has no {name!r}; it has {listed}. Name one with {flag}{hint}")


def is_prose(cells: Collection[str]) -> bool:
    distinct = set(cells)
    words = sum(len(re.findall(WORD, cell)) for cell in distinct)
    return 2 * len(distinct) > len(cells) and words >= PROSE_WORDS * len(distinct)
