"""How past cases are compared and how many stay in memory."""

from metasift.config.section import Section


class Precedents(Section, frozen=True):
    measure: str = "weighted"
