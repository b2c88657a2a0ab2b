"""Sizes past which input is refused."""

from metasift.config.section import Count, Section


class Limits(Section, frozen=True):
    message_bytes: Count = 4 * 2**20
    nesting: Count = 32
    fields: Count = 2000
    name_length: Count = 1000  # of an id or a label
    classes: Count = 1000
