"""Opening a store for a command that looks after it."""

import math
from typing import TYPE_CHECKING

from msgspec.structs import replace

from metasift.config.settings import Retention, Settings

if TYPE_CHECKING:
    from metasift.engine.sifter import Sifter

# The flags that shape the model, for the commands that build it anew.
MODEL = ("semantic.enabled", "model.context", "precedents.measure")


def keeping_sifter(settings: Settings) -> "Sifter":
    """It expires nothing, because the command may not have been given the daemon's retention."""
    from metasift.engine.sifter import Sifter

    return Sifter(settings.state, replace(settings, retention=Retention(math.inf, 2**62)))


def existing_sifter(settings: Settings) -> "Sifter":
    """A mistyped --state is refused rather than created."""
    from metasift.storage.store import Store

    Store.reader(settings.state).close()
    return keeping_sifter(settings)
