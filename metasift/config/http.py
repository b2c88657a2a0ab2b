"""Where the daemon listens, who may call it, and how much it takes."""

from typing import Annotated, TypeAlias

import msgspec

from metasift.config.section import Count, Secret, Section

Seconds: TypeAlias = Annotated[float, msgspec.Meta(gt=0, le=86_400)]

SHORTEST_TOKEN = 16


class Http(Section, frozen=True):
    host: str = "127.0.0.1"
    port: Annotated[int, msgspec.Meta(ge=0, le=65_535)] = 8470

    token: Secret | None = None  # has every right
    send_token: Secret | None = None
    label_token: Secret | None = None
    read_token: Secret | None = None
    operate_token: Secret | None = None

    tls_certificate: str | None = None
    tls_key: str | None = None

    request_bytes: Count = 32 * 2**20
    request_records: Count = 100_000
    buffer_bytes: Count = 128 * 2**20  # of all the requests being handled
    queue: Count = 50_000  # events waiting for a decision
    rate: Count | None = None  # requests a second, for each right
    connections: Count = 1000
    timeout: Seconds = 30.0  # for a client to send a request, and to take the answer

    def __post_init__(self) -> None:
        for right, token in self.tokens().items():
            if len(token) < SHORTEST_TOKEN or not all("!" <= letter <= "~" for letter in token):
                name = "token" if right == "all" else f"{right}_token"
                raise ValueError(
                    f"{name} needs at least {SHORTEST_TOKEN} ASCII characters and no spaces; "
                    "`openssl rand -hex 24` makes one"
                )
        if self.tls_key and not self.tls_certificate:
            raise ValueError("tls_key needs tls_certificate")
        if self.buffer_bytes < self.request_bytes:
            raise ValueError("buffer_bytes must be at least request_bytes")

    def tokens(self) -> dict[str, str]:
        """The tokens that are set, by the right they give."""
        secrets = {
            "all": self.token,
            "send": self.send_token,
            "label": self.label_token,
            "read": self.read_token,
            "operate": self.operate_token,
        }
        return {right: secret.reveal() for right, secret in secrets.items() if secret}
