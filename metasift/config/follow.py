"""Growing files that the daemon reads."""

from typing import Literal

from metasift.config.section import Section


class Follow(Section, frozen=True):
    """Without a `format`, each file's first lines decide."""

    files: tuple[str, ...] = ()
    format: Literal["jsonl", "log"] | None = None
