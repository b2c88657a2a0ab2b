"""Which fields of a record are special."""

from metasift.config.section import Section


class Fields(Section, frozen=True):
    """Names of the special fields; dots reach into nested objects."""

    id: str = "id"
    text: tuple[str, ...] = ("text",)
    ts: str = "ts"
    label: str = "label"
    ignore: tuple[str, ...] = ()
