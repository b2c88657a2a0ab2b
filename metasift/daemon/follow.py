"""Follows growing files. How far each was read commits with the decisions on its lines."""

import codecs
import logging
import threading
import zlib
from collections.abc import Collection, Iterable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily

from metasift.daemon.part import Part
from metasift.daemon.worker import Worker
from metasift.engine.sifter import Sifter
from metasift.errors import InputError, MetasiftError, SettingsError
from metasift.messages.parse import Parser
from metasift.messages.readers.formats import refuse_binary, sniff
from metasift.messages.readers.lines import Block
from metasift.messages.readers.log import log_records
from metasift.messages.readers.source import Source
from metasift.messages.readers.tail import Cursor, Tail
from metasift.messages.types import Event, Rejected
from metasift.storage import offsets

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2


class FollowPart(Part):
    name = "follow"

    def __init__(self, worker: Worker) -> None:
        self._worker, self._settings = worker, worker.settings
        self._parser = Parser(self._settings)
        paths = (Path(name).expanduser().absolute() for name in self._settings.follow.files)
        self._records = dict.fromkeys(paths, 0)
        self._problems: dict[Path, str | None] = dict.fromkeys(self._records)
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    def start(self) -> None:
        for path in self._records:
            if path.exists() and not path.is_file():
                raise SettingsError(f"follow.files: {path} is not a regular file")
        for path in self._records:
            if not path.exists():
                log.warning("%s does not exist yet; waiting for it", path)
            thread = threading.Thread(target=self._follow, args=(path,), name="follow", daemon=True)
            self._threads.append(thread)
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def problem(self) -> str | None:
        return next(filter(None, self._problems.values()), None)

    def status(self) -> dict[str, Any]:
        return {"records": {str(path): count for path, count in self._records.items()}}

    def collect(self) -> Iterable[Metric]:
        family = CounterMetricFamily(
            "metasift_follow_records", "Records read from a followed file.", labels=["file"]
        )
        for path, count in self._records.items():
            family.add_metric([str(path)], count)
        yield family

    def _follow(self, path: Path) -> None:
        """After any failure, reading starts again from the cursor that was last committed."""
        while not self._stopping.is_set():
            try:
                cursor = self._worker.call(partial(_load, path)).result()
                with closing(Tail(path, cursor, self._settings.limits.message_bytes)) as tail:
                    self._read(tail)
            except Exception as error:
                problem = f"cannot follow {path}: {error}"
                if problem != self._problems[path]:
                    expected = isinstance(error, MetasiftError | OSError | EOFError | zlib.error)
                    log.error("%s", problem, exc_info=not expected)
                self._problems[path] = problem
                self._stopping.wait(5 * POLL_SECONDS)

    def _read(self, tail: Tail) -> None:
        while not self._stopping.is_set():
            before = tail.cursor
            events = [event for block in tail.read() for event in self._events(tail, block)]
            moved = tail.cursor != before
            if moved:
                self._worker.call(partial(_commit, tail.path, events, tail.cursor)).result()
                self._records[tail.path] += len(events)
            self._problems[tail.path] = None
            if not moved:
                self._stopping.wait(POLL_SECONDS)

    def _events(self, tail: Tail, block: Block | Rejected) -> Collection[Event]:
        if isinstance(block, Rejected):
            return [block]
        name = str(tail.path)
        # A writer that keeps its place after a truncation leaves a hole of zero bytes before it.
        block = Block(block.line, block.data.lstrip(b"\0").removeprefix(codecs.BOM_UTF8))
        source = Source(name, tail.head.lstrip(b"\0") or block.data, iter(()), is_file=True)
        refuse_binary(source)
        format_ = self._settings.follow.format or sniff(source)
        if format_ in ("jsonl", "json"):  # one line of JSON is both
            return self._parser.lines(block.data, name, block.line)
        if format_ != "log":
            raise InputError(f"it looks like {format_}; set follow.format to jsonl or log")
        records = log_records(block, name, self._settings.fields)
        return [self._parser.event(value, origin) for origin, value in records]


def _sources(path: Path) -> list[str]:
    return [f"file:{part}:{path}" for part in Cursor._fields]


def _load(path: Path, sifter: Sifter) -> Cursor:
    stored = offsets.load(sifter.store, "file:")
    return Cursor(*(stored[source] for source in _sources(path) if source in stored))


def _commit(path: Path, events: Collection[Event], cursor: Cursor, sifter: Sifter) -> None:
    with sifter.transaction():
        sifter.process(events)
        offsets.save(sifter.store, dict(zip(_sources(path), cursor, strict=True)))
