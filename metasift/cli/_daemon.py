"""What a process that runs the daemon sets up for itself: logs, signals and scheduling."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from metasift.cli._startup import load_engine
from metasift.daemon.logs import log_to_stderr

SIGNALS = (signal.SIGTERM, signal.SIGINT)
# The worker gives up the GIL at every kernel and query, and may wait this long to get it back.
SWITCH_SECONDS = 0.0005


@contextmanager
def daemon_process() -> Iterator[threading.Event]:
    """The event is set by SIGTERM or Ctrl-C. A second Ctrl-C ends the process at once."""
    stop = threading.Event()

    def request_stop(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        # The interrupted thread may be holding the event's lock.
        threading.Thread(target=stop.set).start()

    previous = {number: signal.signal(number, request_stop) for number in SIGNALS}
    try:
        log_to_stderr()
        load_engine()
        sys.setswitchinterval(SWITCH_SECONDS)
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
