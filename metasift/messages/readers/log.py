"""Plain log lines: one message a line, with the parts of a syslog line as attributes."""

import re
from collections.abc import Iterator
from typing import Any

from metasift.config.fields import Fields
from metasift.messages.readers.lines import Block, numbered
from metasift.messages.readers.source import ENCODING_HINT, Record
from metasift.messages.times import ISO_TIME
from metasift.messages.types import Rejected

SYSLOG_TIME = r"[A-Z][a-z]{2} [ \d]?\d \d\d:\d\d:\d\d"  # it has no year, so it gives no `ts`
STAMPED = re.compile(
    rf"(?P<priority><\d+>(?P<version>1 )?)?\[?"
    rf"(?:(?P<ts>{ISO_TIME})(?: (?P<zone>[+-]\d\d:?\d\d))?|{SYSLOG_TIME})\]? +"
)
SYSLOG = re.compile(r"(?P<host>\S+) (?P<program>[^\s:\[]+)(?P<pid>\[\d+\])?: +")
RFC_5424 = re.compile(r"(?P<host>\S+) (?P<program>\S+) \S+ \S+ (?:- \ufeff?)?")
SYSLOG_ISO = re.compile(r"\S+[+-]\d\d:?\d\d")  # as rsyslog and journalctl write it
LEVEL = re.compile(r"\W?(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|CRITICAL|FATAL)\b")
COLOURS = re.compile(r"\x1b\[[\d;]*[mK]")


def log_records(block: Block, name: str, fields: Fields) -> Iterator[Record]:
    for number, line in numbered(block):
        origin = f"{name}:{number}"
        try:
            yield Record(origin, _record(COLOURS.sub("", line.decode()), fields))
        except UnicodeDecodeError:
            yield Record(origin, Rejected(f"not UTF-8 text; {ENCODING_HINT}", line, origin))


def _record(text: str, fields: Fields) -> dict[str, Any]:
    parts: dict[str, str] = {}
    ts = None
    if stamp := STAMPED.match(text):
        ts, text = stamp["ts"] and stamp["ts"] + (stamp["zone"] or ""), text[stamp.end() :]
        if sender := _sender(stamp, text):
            parts = {name: sender[name] for name in ("host", "program") if sender[name] != "-"}
            text = text[sender.end() :]
    return fields_record(fields, parts, text, ts)


def _sender(stamp: re.Match[str], text: str) -> re.Match[str] | None:
    """An application's own "connection failed: timeout" names no host and program."""
    if stamp["version"]:
        return RFC_5424.match(text)
    if LEVEL.match(text) or not (sender := SYSLOG.match(text)):
        return None
    is_syslog = stamp["priority"] or not stamp["ts"] or SYSLOG_ISO.fullmatch(stamp["ts"])
    return sender if is_syslog or sender["pid"] else None


def fields_record(
    fields: Fields, parts: dict[str, str], text: str, ts: str | None
) -> dict[str, Any]:
    """A record with its text and time under the names that the settings expect."""
    return {**dict.fromkeys(fields.text[:1], text), fields.ts: ts, **parts}
