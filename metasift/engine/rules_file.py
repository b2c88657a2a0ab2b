"""The rules file, read again whenever it changes."""

import logging

from metasift.config.text import read_text
from metasift.errors import InputError
from metasift.metanet.experts.parser import parse_rules
from metasift.metanet.experts.statements import Statement

log = logging.getLogger(__name__)


class RulesFile:
    """A file that is wrong at the start is an error. Later, the rules before it stay in force."""

    def __init__(self, path: str | None) -> None:
        self._path = path
        self.problem: str | None = None
        self._text = self._seen = self._read()
        self.statements: list[Statement] = self._parse(self._text)

    def refresh(self) -> None:
        try:
            text, seen = self._read(), self._seen
            self._seen = text
            # An editor empties the file before it writes, so a text counts once it is seen twice.
            if text == seen and text != self._text:
                self._text = text
                self.statements = self._parse(text)
                self.problem = None
                log.info("read %d rules from %s", len(self.statements), self._path)
        except InputError as error:
            if str(error) != self.problem:
                log.error("keeping the earlier rules: %s", error)
            self.problem = str(error)

    def _read(self) -> str:
        try:
            return read_text(self._path) if self._path else ""
        except InputError:
            self._text = "\0"  # whatever the file holds when it can be read again is news
            raise

    def _parse(self, text: str) -> list[Statement]:
        return parse_rules(text, str(self._path)) if text else []
