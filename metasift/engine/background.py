"""Runs a trial in a process of its own, so that the daemon keeps deciding at full speed."""

import os
import subprocess
import sys
import tempfile

import msgspec

from metasift.config.http import Http
from metasift.config.kafka import Kafka
from metasift.config.settings import Settings
from metasift.engine import trial
from metasift.engine.classifier import Classifier
from metasift.engine.trial import Attempt, Trial
from metasift.errors import StoreError
from metasift.storage import snapshots
from metasift.storage.store import Store

Request = tuple[str, Settings, Trial]
Reply = tuple[list[Attempt], bytes]


class BackgroundTrial:
    def __init__(self, store: Store, settings: Settings, spec: Trial) -> None:
        self.trial, self._settings = spec, settings
        without_secrets = msgspec.structs.replace(settings, http=Http(), kafka=Kafka())
        self._reply = tempfile.TemporaryFile(dir=store.folder)  # noqa: SIM115
        with tempfile.TemporaryFile(dir=store.folder) as request:
            request.write(msgspec.msgpack.encode((str(store.folder), without_secrets, spec)))
            request.seek(0)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=request,
                stdout=self._reply,
                process_group=0,  # Ctrl-C is for the daemon, which then stops this process
            )

    def result(self) -> tuple[list[Attempt], Classifier | None] | None:
        """None while it runs. A process that failed has made no attempts."""
        if self._process.poll() is None:
            return None
        with self._reply:
            if self._process.returncode:
                return [], None
            self._reply.seek(0)
            attempts, packed = msgspec.msgpack.decode(self._reply.read(), type=Reply)
        if not packed:
            return attempts, None
        winner = Classifier(self._settings)
        winner.restore(snapshots.unpack(packed))
        return attempts, winner

    def cancel(self) -> None:
        self._process.kill()
        self._process.wait()
        self._reply.close()


def main() -> None:
    os.nice(10)
    folder, settings, spec = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Request)
    with Store.reader(folder) as store:
        try:
            attempts, winner = trial.run(store, settings, spec)
        except StoreError as error:
            sys.exit(f"the retraining stopped: {error}")
    packed = snapshots.pack(winner.state()) if winner else b""
    sys.stdout.buffer.write(msgspec.msgpack.encode((attempts, packed)))


if __name__ == "__main__":
    main()
