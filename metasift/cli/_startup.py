"""A quicker start for the commands that run the engine."""

import gc
import importlib
import sys

# sqlite-utils and Numba import these if they can, which would take a third of the start-up time.
UNUSED = ("pandas", "scipy", "yaml")
# Once a block this large has been freed, glibc reuses smaller ones instead of mapping them anew.
KEPT_MEMORY = 30 * 2**20


def load_engine() -> None:
    gc.disable()
    hidden = [name for name in UNUSED if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        importlib.import_module("sqlite_utils")
        importlib.import_module("numba")
    finally:
        for name in hidden:
            del sys.modules[name]
    importlib.import_module("metasift.engine.sifter")
    gc.freeze()
    bytes(KEPT_MEMORY)
    gc.set_threshold(100_000)  # batches hold many small objects and no cycles
    gc.enable()
