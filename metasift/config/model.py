"""The size of the classifier, and what it may treat as context."""

from metasift.config.section import Section


class Model(Section, frozen=True):
    context: tuple[str, ...] | None = None
