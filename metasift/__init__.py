"""metasift filters and routes message streams, and keeps learning."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from metasift.config.load import load_settings
    from metasift.engine.sifter import Sifter
    from metasift.errors import MetasiftError
    from metasift.messages.types import Decision, Receipt, Rejected

__all__ = ["Decision", "MetasiftError", "Receipt", "Rejected", "Sifter", "load_settings"]

_HOMES = {"Sifter": "engine.sifter", "load_settings": "config.load", "MetasiftError": "errors"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `metasift --help` does not wait for NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'metasift' has no attribute {name!r}")
    return getattr(importlib.import_module(f"metasift.{_HOMES.get(name, 'messages.types')}"), name)
