"""A small HTTP load generator: requests are made beforehand, so it needs little CPU itself."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import httptools
import uvloop


def post(path: str, body: bytes) -> bytes:
    head = f"POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {len(body)}\r\n\r\n"
    return head.encode() + body


@dataclass
class Run:
    seconds: float = 0.0
    latencies: list[float] = field(default_factory=list)
    refused: int = 0


class Client(asyncio.Protocol):
    """One connection, with one request at a time."""

    def __init__(self, run: Run, when_free: Callable[["Client"], None]) -> None:
        self._run, self._when_free = run, when_free
        self._parser = httptools.HttpResponseParser(self)

    def connection_made(self, transport: Any) -> None:
        self.transport = transport

    def send(self, request: bytes, due: float) -> None:
        self._due = due
        self.transport.write(request)

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_message_complete(self) -> None:
        self._run.latencies.append(time.perf_counter() - self._due)
        self._run.refused += self._parser.get_status_code() != 200
        self._when_free(self)


def flood(port: int, requests: Sequence[bytes], connections: int) -> Run:
    """Each connection sends its next request as soon as it has an answer."""
    return uvloop.run(_drive(port, iter(requests), connections, None))


def pace(port: int, requests: Iterator[bytes], rate: float) -> Run:
    """Send on a timetable. Latency counts from when a request was due, so no stall is hidden."""
    return uvloop.run(_drive(port, requests, 200, rate))


async def _drive(port: int, requests: Iterator[bytes], connections: int, rate: float | None) -> Run:
    loop, run = asyncio.get_running_loop(), Run()
    free: asyncio.Queue[Client] = asyncio.Queue()
    for _ in range(connections):
        _, client = await loop.create_connection(
            lambda: Client(run, free.put_nowait), "127.0.0.1", port
        )
        free.put_nowait(client)
    started = time.perf_counter()
    for number, request in enumerate(requests):
        due = started + number / rate if rate else None
        while due and (early := due - time.perf_counter()) > 0:
            await asyncio.sleep(max(early, 0.001))
        client = await free.get()
        client.send(request, due or time.perf_counter())
    for _ in range(connections):
        (await free.get()).transport.close()
    run.seconds = time.perf_counter() - started
    return run
