"""Visits from access logs, JSON and CSV files, in batches."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise, product
from pathlib import Path

from metasift.config.reading import Reading
from metasift.config.settings import Settings
from metasift.errors import InputError
from metasift.links.layout import spellings
from metasift.links.parse import VisitParser
from metasift.links.urls import forms_of, page_of
from metasift.links.visit import Visit
from metasift.messages.readers.read import AS_FOUND, read_records
from metasift.messages.types import Rejected

UNREADABLE = "unreadable"
PATIENCE = 1000  # unreadable records at the start, before a file counts as something else
FALLS = 5  # steps back in time, with none forward, that show a file to be newest first


class VisitReader:
    """Reads files in the order given, as one stream. `left_out` counts the rest by reason."""

    def __init__(
        self,
        settings: Settings,
        reading: Reading = AS_FOUND,
        on_rejected: Callable[[Rejected], object] | None = None,
    ) -> None:
        self.left_out: Counter[str] = Counter()
        self._settings, self._reading, self._on_rejected = settings, reading, on_rejected
        self._parser = VisitParser(settings)

    def read(self, paths: Iterable[str | Path]) -> Iterator[list[Visit]]:
        for path in paths:
            yield from self._batches(path)

    def _batches(self, path: str | Path) -> Iterator[list[Visit]]:
        names = spellings(self._settings)
        verbatim = [*names["page"], *names["session"], *names["visitor"], *names["client"]]
        text, parse = self._settings.fields.text[0], self._parser.parse
        understood, first = False, True
        held: list[Rejected] = []
        for records in read_records(path, self._settings, self._reading, verbatim):
            visits = []
            for origin, value in records:
                is_line = type(value) is dict and len(value) == 2 and text in value
                outcome = parse(value[text] if is_line else value, origin)
                if isinstance(outcome, Rejected):
                    held.append(outcome)
                    continue
                understood = True
                if isinstance(outcome, Visit):
                    visits.append(outcome)
                else:
                    self.left_out[outcome] += 1
            if understood:
                self._report(held)
            elif len(held) >= PATIENCE:
                break
            if visits and first:
                _check_order(visits, path)
                first = False
            if visits:
                yield visits
        if held:
            raise InputError(f"found no visits; {held[0].origin}: {held[0].reason}")

    def _report(self, held: list[Rejected]) -> None:
        for rejected in held:
            self.left_out[UNREADABLE] += 1
            if self._on_rejected:
                self._on_rejected(rejected)
        held.clear()


def _check_order(visits: list[Visit], path: str | Path) -> None:
    """Read backwards, a file would teach every link the wrong way round."""
    times = [visit.ts for visit in visits if visit.ts is not None]
    rises = [later > earlier for earlier, later in pairwise(times) if later != earlier]
    if len(rises) >= FALLS and not any(rises):
        raise InputError(f"{path}: the newest visit comes first; sort them oldest first")


def read_links(path: str | Path, settings: Settings) -> set[tuple[str, str]]:
    """The links of a site, from a table with the columns `source` and `target`."""
    links: set[tuple[str, str]] = set()
    keep = settings.links.keep_query
    for records in read_records(path, settings, verbatim=("source", "target")):
        for origin, row in records:
            if not isinstance(row, dict) or not row.get("source") or not row.get("target"):
                raise InputError(f"{origin}: a link needs a 'source' and a 'target'")
            source, target = (page_of(str(row[end]), keep) for end in ("source", "target"))
            links.update(product(forms_of(source), forms_of(target)))
    return links
