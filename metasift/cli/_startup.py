"""A quicker start for the commands that run the engine."""

import gc
import importlib
import sys

# module -> what it would import on the chance of needing it, at a third of the start-up time
UNUSED = {"sqlite_utils": "pandas", "numba.np.arraymath": "scipy.linalg"}


def load_engine() -> None:
    gc.disable()
    for module, unused in UNUSED.items():
        if unused not in sys.modules:
            sys.modules[unused] = None  # type: ignore[assignment]
            try:
                importlib.import_module(module)
            finally:
                del sys.modules[unused]
    importlib.import_module("metasift.engine.sifter")
    gc.freeze()
    gc.set_threshold(100_000)  # batches hold many small objects and no cycles
    gc.enable()
