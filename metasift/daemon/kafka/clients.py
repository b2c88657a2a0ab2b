"""kafka-python's clients, set up so that they lose nothing and leave nothing behind."""

import logging
import socket
import ssl
from contextlib import ExitStack, suppress
from typing import Any
from urllib.parse import urlsplit

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError, KafkaTimeoutError
from kafka.net.compat import KafkaNetClient

from metasift.config.kafka import Kafka
from metasift.errors import MetasiftError, SettingsError

PATIENCE_SECONDS = 10
PATIENCE_MS = PATIENCE_SECONDS * 1000
LARGEST_RECORD = 64 * 2**20


class BrokerError(MetasiftError):
    """Kafka cannot be used for now. The daemon waits and tries again."""


class Complaints(logging.Handler):
    """Notes why connections fail. The client logs a refused login, but raises only a timeout."""

    first = ""

    def emit(self, record: logging.LogRecord) -> None:
        for argument in record.args or ():
            if isinstance(argument, KafkaError):
                self.first = self.first or str(argument)


class Clients:
    """Makes clients, and closes them all together."""

    def __init__(self, settings: Kafka) -> None:
        self._settings = settings
        self._tls = _tls_context(settings)
        self._open = ExitStack()
        # It logs every retry as an error, and whole requests, logins included, when debugging.
        logging.getLogger("kafka").setLevel(logging.CRITICAL)

    def admin(self) -> Any:
        """The first client to be made, so it names the cause when none can connect."""
        self._tls = _tls_context(self._settings)  # certificates may have been renewed
        self._require_reachable()
        connections, complaints = logging.getLogger("kafka.net.manager"), Complaints()
        connections.setLevel(logging.WARNING)
        connections.propagate = False
        connections.handlers = [complaints]
        try:
            return self._make(KafkaAdminClient, {})
        except KafkaTimeoutError:
            protocol, cause = self._settings.security_protocol, complaints.first or "no answer"
            # The client drops a refusal that arrives together with the end of the connection.
            advice = "check the protocol, and any login or client certificate"
            raise BrokerError(f"cannot connect over {protocol} ({advice}): {cause}") from None

    def consumer(self, fetch_wait_ms: int = 200, **options: Any) -> Any:
        """A fetch that waits for records holds up later requests on its connection."""
        return self._make(
            KafkaConsumer,
            {"autocommit": False, "timeout_ms": 1000},
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            allow_auto_create_topics=False,
            fetch_max_wait_ms=fetch_wait_ms,
            fetch_max_bytes=8 * 2**20,
            metrics_enabled=False,
            **options,
        )

    def producer(self) -> Any:
        return self._make(
            KafkaProducer,
            {"timeout": 0},
            acks="all",
            # An idempotent producer fails every record with the error of one that is too large.
            # Without it a retry may repeat records, and one request at a time keeps their order.
            enable_idempotence=False,
            max_in_flight_requests_per_connection=1,
            allow_auto_create_topics=False,
            linger_ms=500,  # every batch is flushed, so this only keeps it in one piece
            batch_size=2**18,
            max_request_size=LARGEST_RECORD,
            max_block_ms=PATIENCE_MS,
            metrics_enabled=False,
        )

    def close(self) -> None:
        self._open.close()

    def _make(self, kind: Any, closing: dict[str, Any], **options: Any) -> Any:
        settings = self._settings
        if settings.sasl_password:
            options["sasl_mechanism"] = settings.sasl_mechanism
            options["sasl_plain_username"] = settings.sasl_username
            options["sasl_plain_password"] = settings.sasl_password.reveal()
        # A client whose constructor fails leaves its thread and sockets open.
        with ExitStack() as on_failure:

            def network(**config: Any) -> Any:
                made = KafkaNetClient(**config)
                on_failure.callback(made.close)
                return made

            client = kind(
                bootstrap_servers=list(settings.bootstrap_servers),
                client_id="metasift",
                security_protocol=settings.security_protocol,
                ssl_context=self._tls,
                bootstrap_timeout_ms=PATIENCE_MS // 2,
                request_timeout_ms=PATIENCE_MS,
                reconnect_backoff_max_ms=1000,
                kafka_client=network,
                **options,
            )
            on_failure.pop_all()
        self._open.callback(_close, client, closing)
        return client

    def _require_reachable(self) -> None:
        """Fail at once, where the client would keep trying."""
        causes = []
        for server in self._settings.bootstrap_servers:
            address = urlsplit(f"//{server}")
            try:
                with socket.create_connection((address.hostname, address.port or 9092), 3) as plain:
                    if self._tls:
                        self._tls.wrap_socket(plain, server_hostname=address.hostname).close()
                return
            except OSError as error:
                causes.append(f"{server} ({error.strerror or error})")
        raise BrokerError(f"cannot reach {', '.join(causes)}")


def _close(client: Any, options: dict[str, Any]) -> None:
    with suppress(Exception):  # a broken client must not keep the next from being made
        client.close(**options)


def _tls_context(settings: Kafka) -> ssl.SSLContext | None:
    if "SSL" not in settings.security_protocol:
        return None
    setting = "ssl_cafile"
    try:
        context = ssl.create_default_context(cafile=settings.ssl_cafile)
        if settings.ssl_certfile:
            setting = "ssl_certfile, ssl_keyfile or ssl_password"
            # Given no password at all, OpenSSL would ask for one on the terminal.
            password = settings.ssl_password.reveal() if settings.ssl_password else ""
            context.load_cert_chain(settings.ssl_certfile, settings.ssl_keyfile, password)
    except OSError as error:
        raise SettingsError(f"cannot use kafka.{setting}: {error.strerror}") from None
    return context
