"""Topics to read and write, and how to reach the brokers."""

import hashlib
import re
from typing import Annotated, Literal, TypeAlias

import msgspec

from metasift.config.section import Secret, Section

Topic: TypeAlias = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9._-]{1,249}\Z")]
Prefix: TypeAlias = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9._-]{1,100}\Z")]


class Kafka(Section, frozen=True):
    """Kafka is used when `bootstrap_servers` is set."""

    bootstrap_servers: tuple[str, ...] = ()
    group: Annotated[str, msgspec.Meta(min_length=1)] = "metasift"
    format: Literal["auto", "json", "text"] = "auto"
    session_seconds: Annotated[float, msgspec.Meta(ge=1, le=300)] = 10.0

    input_topic: Topic = "messages"
    feedback_topic: Topic = "feedback"
    output_topic: Topic = "decisions"
    dead_letter_topic: Topic | None = None
    visits_topic: Topic | None = None
    precedent_topic: Topic | None = None
    ledger_topic: Topic | None = None
    route_topics: dict[str, Topic] = {}
    route_prefix: Prefix | None = None

    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    ssl_cafile: str | None = None
    ssl_certfile: str | None = None
    ssl_keyfile: str | None = None
    ssl_password: Secret | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    sasl_username: str | None = None
    sasl_password: Secret | None = None

    def __post_init__(self) -> None:
        for server in self.bootstrap_servers:
            match = re.fullmatch(r"(?:[\w.-]+|\[[\w:.%]+\])(?::(\d{1,5}))?", server)
            if not match or int(match[1] or 0) > 65535:
                raise ValueError("each of bootstrap_servers must be HOST:PORT, without a scheme")
        self._check_topics()
        self._check_security()

    @property
    def precedents(self) -> str:
        return self.precedent_topic or self._own_topic("precedents")

    @property
    def ledger(self) -> str:
        return self.ledger_topic or self._own_topic("ledger")

    @property
    def topics(self) -> list[str]:
        """Every topic with a role of its own; route topics are not among them."""
        required = [self.input_topic, self.feedback_topic, self.output_topic]
        optional = filter(None, [self.dead_letter_topic, self.visits_topic])
        return [*required, *optional, self.precedents, self.ledger]

    @property
    def forwards(self) -> bool:
        return bool(self.route_topics or self.route_prefix)

    def route_topic(self, route: str) -> str | None:
        """Where the original records of a route go, if anywhere."""
        for name, topic in self.route_topics.items():
            if name.casefold() == route.casefold():
                return topic
        return None if self.route_prefix is None else self.route_prefix + _legal(route)

    def _own_topic(self, role: str) -> str:
        return f"{_legal(self.group)}.{_legal(self.input_topic)}.{role}"

    def _check_topics(self) -> None:
        """A topic with two roles would feed the daemon its own output."""
        if len(set(map(str.casefold, self.route_topics))) < len(self.route_topics):
            raise ValueError("route_topics names one route twice")
        names = [*self.topics, *set(self.route_topics.values())]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"the topic {name} is given two roles")
        for name in self.topics:
            if self.route_prefix and name.startswith(self.route_prefix):
                raise ValueError(f"route_prefix must not be the start of the topic {name}")

    def _check_security(self) -> None:
        """Credentials that the protocol would ignore mean that the protocol was forgotten."""
        login = (self.sasl_username, self.sasl_password)
        if "SASL" in self.security_protocol and not all(login):
            raise ValueError(f"{self.security_protocol} needs sasl_username and sasl_password")
        if "SASL" not in self.security_protocol and any(login):
            raise ValueError("a SASL login needs security_protocol SASL_SSL or SASL_PLAINTEXT")
        if "SSL" not in self.security_protocol and (self.ssl_cafile or self.ssl_certfile):
            raise ValueError("certificates need security_protocol SSL or SASL_SSL")
        if self.ssl_keyfile and not self.ssl_certfile:
            raise ValueError("ssl_keyfile needs ssl_certfile")


def _legal(name: str) -> str:
    """`name` as part of a topic's name. One that must be altered gets a digest, to stay distinct.

    Dots are altered too, because Kafka refuses topics that differ only in "." and "_".
    """
    plain = re.sub(r"[^A-Za-z0-9_-]", "-", name)[:100]
    return name if plain == name else f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
