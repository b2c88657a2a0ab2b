"""Brings the worker's results to the event loop, waking it once for a whole batch.

A concurrent Future for each request would cost more than deciding its message does.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any


class Replies:
    def __init__(self) -> None:
        self._ready: deque[tuple[asyncio.Future[Any], Callable[[Any], None], Any]] = deque()
        self._waking = False

    def post(self, future: asyncio.Future[Any], settle: Callable[[Any], None], value: Any) -> None:
        """From any thread: have the future's loop call `settle(value)`."""
        self._ready.append((future, settle, value))
        if not self._waking:
            self._waking = True
            future.get_loop().call_soon_threadsafe(self._deliver)

    def _deliver(self) -> None:
        self._waking = False  # first, so that nothing posted meanwhile is left waiting
        while self._ready:
            future, settle, value = self._ready.popleft()
            if not future.cancelled():
                settle(value)


class LoopReply:
    """Stands in for the worker's Future, and settles `future` on the running loop."""

    __slots__ = ("_replies", "future")

    def __init__(self, replies: Replies) -> None:
        self._replies = replies
        self.future: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

    def set_running_or_notify_cancel(self) -> bool:
        return not self.future.cancelled()

    def set_result(self, result: Any) -> None:
        self._replies.post(self.future, self.future.set_result, result)

    def set_exception(self, exception: BaseException) -> None:
        self._replies.post(self.future, self.future.set_exception, exception)
