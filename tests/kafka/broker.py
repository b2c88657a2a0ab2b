"""A one-node Apache Kafka on loopback. `python -m tests.kafka.broker [PORT]` runs one to try."""

import base64
import contextlib
import fcntl
import hashlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

POM = Path(__file__).with_name("pom.xml")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "metasift"
SMALL_JVM = ["-Xmx400m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
USER, PASSWORD = "sifter", "only-for-tests"

PROPERTIES = """
process.roles=broker,controller
node.id=1
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAINTEXT
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
auto.create.topics.enable=false
log.cleaner.dedupe.buffer.size=4000000
log.cleaner.backoff.ms=500
log.index.size.max.bytes=262144
num.network.threads=1
num.io.threads=2
"""


def missing_tool():
    """Why no broker can be started on this machine, or None."""
    for tool in ("java", "mvn", "openssl"):
        if not shutil.which(tool):
            return f"an Apache Kafka broker needs Java 17, Maven and OpenSSL; {tool} is missing"
    return None


def fetch_jars():
    folder = CACHE / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "kafka.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.is_dir():
            partial = folder.with_suffix(".partial")
            goal = ["dependency:copy-dependencies", f"-DoutputDirectory={partial}"]
            subprocess.run(["mvn", "-B", "-q", "-f", POM, *goal], check=True)
            partial.rename(folder)
    return folder


def free_ports(count):
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


class Broker:
    """Listens in plain text, with mutual TLS (`SSL`), and with SASL over TLS (`SASL_SSL`)."""

    def __init__(self, folder, port=None):
        self.folder = Path(folder)
        names = ["PLAINTEXT", "SSL", "SASL_SSL", "CONTROLLER"]
        self.ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.ports["PLAINTEXT"] = port or self.ports["PLAINTEXT"]
        self.certificate, self.key = self.folder / "certificate.pem", self.folder / "key.pem"
        self.process = None
        self._java = ["java", *SMALL_JVM, "-cp", f"{fetch_jars()}/*"]
        self._properties = self.folder / "server.properties"

    def address(self, listener="PLAINTEXT"):
        return f"127.0.0.1:{self.ports[listener]}"

    def __enter__(self):
        self._properties.write_text(PROPERTIES + self._listeners() + self._security())
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        options = [f"--cluster-id={cluster}", "--config", self._properties]
        options += ["--add-scram", f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"]
        command = [*self._java, "kafka.tools.StorageTool", "format", *options]
        subprocess.run(command, check=True, capture_output=True)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)

    def start(self):
        log = self.folder / "broker.log"
        with log.open("w") as output:
            command = [*self._java, "kafka.Kafka", self._properties]
            self.process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT)
        deadline = time.monotonic() + 180
        while "Kafka Server started" not in log.read_text():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop(signal.SIGKILL)
                raise RuntimeError(f"the broker did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait()

    def _listeners(self):
        listeners = [f"{name}://{self.address(name)}" for name in self.ports]
        return f"""
log.dirs={self.folder / "data"}
listeners={",".join(listeners)}
advertised.listeners={",".join(listeners[:-1])}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
controller.quorum.voters=1@{self.address("CONTROLLER")}
"""

    def _security(self):
        """One self-signed certificate serves as the authority, the broker's and the client's."""
        request = "openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=broker"
        files = ["-keyout", self.key, "-out", self.certificate]
        command = [*request.split(), "-addext", "subjectAltName=IP:127.0.0.1", *files]
        subprocess.run(command, check=True, capture_output=True)
        both = self.folder / "keystore.pem"
        both.write_text(self.key.read_text() + self.certificate.read_text())
        modules = "org.apache.kafka.common.security"
        return f"""
ssl.keystore.type=PEM
ssl.keystore.location={both}
ssl.truststore.type=PEM
ssl.truststore.location={self.certificate}
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=\
{modules}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config={modules}.scram.ScramLoginModule required;
"""


def main():
    if reason := missing_tool():
        sys.exit(reason)
    port = int(sys.argv[1]) if sys.argv[1:] else 9092
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        contextlib.suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory(prefix="kafka-") as folder,
        Broker(folder, port) as broker,
    ):
        print(f"Kafka is at {broker.address()}. Ctrl-C stops it and deletes its data.", flush=True)
        broker.process.wait()


if __name__ == "__main__":
    main()
