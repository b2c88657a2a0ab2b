"""Queries run here, so that they hold up neither decisions nor the HTTP server."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Self, TypeVar

from metasift.storage.store import Store

T = TypeVar("T")


class Readers:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._threads = ThreadPoolExecutor(2, "reader")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(cancel_futures=True)

    def call(self, function: Callable[[Store], T]) -> Future[T]:
        return self._threads.submit(self._read, function)

    def _read(self, function: Callable[[Store], T]) -> T:
        # A connection for each query: none is left open to keep the write-ahead log from shrinking.
        with closing(Store.reader(self._folder)) as store:
            return function(store)
