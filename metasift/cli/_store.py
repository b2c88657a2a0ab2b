"""Opening a store for a command that looks after it."""

from typing import TYPE_CHECKING

from metasift.config.settings import Settings

if TYPE_CHECKING:
    from metasift.engine.sifter import Sifter

# The flags that shape the model, for the commands that build it anew.
MODEL = ("semantic.enabled", "model.context", "precedents.measure")


def existing_sifter(settings: Settings) -> "Sifter":
    """A mistyped --state is refused rather than created."""
    from metasift.engine.sifter import Sifter
    from metasift.storage.store import Store

    Store.reader(settings.state).close()
    return Sifter(settings.state, settings)
