"""Vowpal Wabbit behind Starlette, as a user would glue them: two classes, and nothing stored.

Usage: python -m benchmarks.http_peer DESCRIPTOR_OF_A_LISTENING_SOCKET
"""

import socket
import sys
from typing import Any

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from benchmarks.peers import vowpal_wabbit


class Peer:
    def __init__(self) -> None:
        self._featurize, self._predict, self._learn = vowpal_wabbit(classes=2)
        self._waiting: dict[str, str] = {}

    def decide(self, message: dict[str, Any]) -> dict[str, Any]:
        features = self._waiting[message["id"]] = self._featurize(message)
        return {"id": message["id"], "label": self._predict(features)}

    def learn(self, feedback: dict[str, Any]) -> dict[str, Any]:
        if features := self._waiting.pop(feedback["id"], None):
            self._learn(features, feedback["label"])
        return feedback

    async def handle(self, request: Request) -> Response:
        act = self.decide if request.path_params["kind"] == "messages" else self.learn
        body = msgspec.json.decode(await request.body())
        answer = [*map(act, body)] if isinstance(body, list) else act(body)
        return Response(msgspec.json.encode(answer), media_type="application/json")


if __name__ == "__main__":
    app = Starlette(routes=[Route("/v1/{kind}", Peer().handle, methods=["POST"])])
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_keep_alive=60))
    server.run([socket.socket(fileno=int(sys.argv[1]))])
