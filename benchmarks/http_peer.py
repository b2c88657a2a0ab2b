"""Vowpal Wabbit behind Starlette, as a user would glue them: two classes, and nothing stored.

Usage: python -m benchmarks.http_peer DESCRIPTOR_OF_A_LISTENING_SOCKET
"""

import re
import socket
import sys
from typing import Any

import msgspec
import uvicorn
import vowpalwabbit
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

WORD = re.compile(r"\w+")


class Peer:
    def __init__(self) -> None:
        self._model = vowpalwabbit.Workspace("--oaa 2 -b 20 --ngram t2 --quiet")
        self._examples: dict[str, str] = {}
        self._classes: list[str] = []

    def decide(self, message: dict[str, Any]) -> dict[str, Any]:
        words = " ".join(WORD.findall(message["text"].lower()))
        example = self._examples[message["id"]] = f"|t {words} |a {message['crisis']}"
        return {"id": message["id"], "label": self._model.predict(example)}

    def learn(self, feedback: dict[str, Any]) -> dict[str, Any]:
        if feedback["label"] not in self._classes:
            self._classes.append(feedback["label"])
        if example := self._examples.pop(feedback["id"], None):
            self._model.learn(f"{self._classes.index(feedback['label']) + 1} {example}")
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
