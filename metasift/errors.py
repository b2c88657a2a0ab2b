"""Errors that a user can act on. Their text names the cause and is shown without a traceback."""


class MetasiftError(Exception):
    """Base of every error that metasift raises on purpose."""


class SettingsError(MetasiftError, ValueError):
    """A setting is unknown, or its value is not allowed."""


class InputError(MetasiftError, ValueError):
    """A record, file or argument cannot be used."""


class NotFoundError(MetasiftError, LookupError):
    """The store holds nothing under that id or name."""


class StoreError(MetasiftError):
    """The store cannot be opened or written: in use, damaged, too new, or the disk is full."""
