"""Which format a source has, from its first bytes and its name."""

import codecs
import re

from metasift.config.reading import Format
from metasift.errors import InputError
from metasift.messages.readers.log import STAMPED
from metasift.messages.readers.source import ENCODING_HINT, Source

# What starts each mail of an mbox.
DATED = rb"(?=.{0,400}\d{4}).{0,300} (?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b.{0,20}\d:\d\d.{0,50}"
SEPARATOR = re.compile(rb"^From (?:[- ]*\r?|%s)\n" % DATED, re.MULTILINE)
SUFFIXES: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".mbox": "mbox",
    ".eml": "eml",
    ".emlx": "eml",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
}
SHOWN = 2**16
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PACKED = re.compile(rb"BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd|PAR1\x15|SQLite format 3\0")
PAGE = re.compile(rb"<\?xml\b|<!doctype html|<html\b|%PDF-", re.I)
JSON_DOCUMENT = re.compile(rb'(?:(?:```|//|#).*\s+)?(?:\[\s*[{\]]|\{[ \t\r]*\n\s*")')
ARRAY_THEN_LINES = re.compile(rb"\[.*\]\r?\n\{")
JSON_LINE = re.compile(rb'^[ \t]*\{\s*["}]', re.MULTILINE)
MAIL_HEADERS = re.compile(rb"(?:[\w.-]+:.*\n(?:[ \t].*\n)*)*?(?:From|Received|Message-ID):", re.I)
COLUMN_NAMES = re.compile(r'(?:[\w ."()#/-]{0,64}[,;\t|])+[\w ."()#/-]{0,64}\s*')


def sniff(source: Source) -> Format:
    start = source.head[:SHOWN].removeprefix(codecs.BOM_UTF8).lstrip()
    named = SUFFIXES.get(source.suffix)
    if named not in (None, "jsonl"):
        return named
    if ARRAY_THEN_LINES.match(start):
        return "jsonl"
    if JSON_DOCUMENT.match(start) or (source.suffix == ".json" and b"\n" not in start.rstrip()):
        return "json"
    if named or start.startswith(b"{"):
        return "jsonl"
    if SEPARATOR.match(start):
        return "mbox"
    if source.suffix != ".log" and MAIL_HEADERS.match(start):
        return "eml"
    lines = start.decode(errors="replace").splitlines()[:20] or [""]
    if source.suffix == ".log" or STAMPED.match(lines[0]):
        return "log"
    if JSON_LINE.search(start):
        return "jsonl"
    if source.is_file and PAGE.match(start):
        raise InputError(f"{source.name} is HTML, XML or PDF; export it as CSV or JSON")
    if _is_table(lines):
        return "csv"
    # A stream of JSON lines may begin with a bad line, which must not turn the rest into text.
    return "log" if source.name != "stdin" and source.is_file else "jsonl"


def _is_table(lines: list[str]) -> bool:
    """A header of short names, perhaps below a title, and rows that mostly have as many cells."""
    for number, line in enumerate(lines[:4]):
        if COLUMN_NAMES.fullmatch(line):
            mark = max(",;\t|", key=line.count)
            rows = [row for row in lines[number + 1 :] if row.strip()]
            names = line.casefold().replace('"', "").split(mark)
            fitting = sum(row.count(mark) >= line.count(mark) for row in rows)
            if {"id", "text", "label"} & set(map(str.strip, names)) or fitting > 0.8 * len(rows):
                return True
    return False


def refuse_binary(source: Source) -> None:
    start = source.head[:64]
    if start.startswith(WORKBOOKS):
        raise InputError(f"{source.name} is a workbook or a zip archive; save it as CSV")
    if PACKED.match(start):
        raise InputError(
            f"{source.name} is a database, or is compressed other than by gzip;"
            " unpack it, or export it as CSV or JSON"
        )
    if start.count(b"\0") > max(3, len(start) // 4) and not JSON_LINE.search(source.head):
        raise InputError(f"{source.name} is not UTF-8 text; {ENCODING_HINT}")
