"""Link suggestions for websites."""

from metasift.config.section import Section


class Links(Section, frozen=True):
    suggestions: int = 5
