"""Growing files that the daemon reads."""

from metasift.config.section import Section


class Follow(Section, frozen=True):
    files: tuple[str, ...] = ()
