"""Sentence vectors as further evidence."""

from metasift.config.section import Section


class Semantic(Section, frozen=True):
    enabled: bool = False
