"""How files are read, where the file itself leaves a doubt."""

import codecs
from typing import Literal, TypeAlias

from metasift.config.section import Section

Format: TypeAlias = Literal["jsonl", "json", "csv", "tsv", "mbox", "eml", "log"]
DateOrder: TypeAlias = Literal["dmy", "mdy"]


class Reading(Section, frozen=True):
    """None leaves the choice to the file. `label` is given to every message read."""

    format: Format | None = None
    encoding: str = "utf-8"
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: DateOrder | None = None
    label: str | None = None

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding)
        except (LookupError, ValueError):
            raise ValueError(f"unknown encoding {self.encoding!r}") from None
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise ValueError("the delimiter must be one character, or 'tab'")
        if self.label is not None and not self.label.strip():
            raise ValueError("the label is empty")

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")
