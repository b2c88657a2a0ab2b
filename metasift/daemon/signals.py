"""SIGTERM and Ctrl-C ask for an orderly stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SIGNALS = (signal.SIGTERM, signal.SIGINT)


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """The event is set by the first signal. A second Ctrl-C ends the process at once."""
    stop = threading.Event()

    def request_stop(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        # The interrupted thread may be holding the event's lock.
        threading.Thread(target=stop.set).start()

    previous = {number: signal.signal(number, request_stop) for number in SIGNALS}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
