"""Where the daemon listens, and who may call it."""

from metasift.config.section import Section


class Http(Section, frozen=True):
    host: str = "127.0.0.1"
    port: int = 8470
