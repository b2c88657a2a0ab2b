"""Which fields of a record are special."""

from metasift.config.section import Section


class Fields(Section, frozen=True):
    """Names of the special fields; dots reach into nested objects."""

    id: str = "id"
    text: tuple[str, ...] = ("text",)
    ts: str = "ts"
    label: str = "label"
    ignore: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.label in (self.id, self.ts, *self.text):
            raise ValueError(f"{self.label!r} holds the label, so it cannot be another field too")

    def as_default(self) -> "Fields":
        """For records that metasift wrote: the default names, and no attribute that is ignored."""
        own = ("id", "text", "ts", "label")
        return Fields(ignore=tuple(name for name in self.ignore if name not in own))

    @property
    def of_feedback(self) -> set[str]:
        """A labelled record with no other fields than these is feedback."""
        return {self.id, self.label, self.ts, *self.ignore}

    @property
    def ignored_prefixes(self) -> tuple[str, ...]:
        """A field is ignored if its name and a dot start with one of these."""
        return tuple(f"{name}." for name in self.ignore)
