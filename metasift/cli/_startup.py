"""A quicker start for the commands that run the engine."""

import gc
import importlib
import sys


def load_engine() -> None:
    gc.disable()
    if "pandas" not in sys.modules:
        # sqlite-utils imports pandas if it can, which would take a third of the start-up time.
        sys.modules["pandas"] = None  # type: ignore[assignment]
        try:
            importlib.import_module("sqlite_utils")
        finally:
            del sys.modules["pandas"]
    importlib.import_module("metasift.engine.sifter")
    gc.freeze()
    gc.set_threshold(100_000)  # batches hold many small objects and no cycles
    gc.enable()
