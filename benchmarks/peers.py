"""What users would otherwise write: a peer glued to JSON lines, storing nothing on disk.

python -m benchmarks.peers vw|river CLASSES [jsonl|csv] < events.jsonl > decisions.jsonl
"""

import csv
import re
import sys
from collections.abc import Callable
from typing import Any

import msgspec

WORD = re.compile(r"\w+")
SPECIAL = ("id", "text", "ts", "label")
Learner = tuple[Callable[[dict[str, Any]], Any], Callable[[Any], Any], Callable[[Any, str], Any]]


def vw_line(record: dict[str, Any]) -> str:
    words = " ".join(WORD.findall(record.get("text", "").lower()))
    pairs = (f"{k}={'_'.join(WORD.findall(str(v)))}" for k, v in record.items() if k not in SPECIAL)
    return f"|t {words} |c {' '.join(pairs)}"


def vowpal_wabbit(classes: int) -> Learner:
    """Its fastest ordinary set-up: one against all, single words, told the number of classes."""
    from vowpalwabbit import Workspace

    model = Workspace(f"--oaa {classes} --quiet")
    numbers: dict[str, int] = {}
    names: dict[int, str] = {}

    def learn(line: str, label: str) -> None:
        number = numbers.setdefault(label, len(numbers) + 1)
        names[number] = label
        model.learn(f"{number} {line}")

    return vw_line, lambda line: names.get(model.predict(line)), learn


def river(_: int) -> Learner:
    from river.naive_bayes import MultinomialNB

    model = MultinomialNB()
    return lambda r: dict.fromkeys(vw_line(r).split(), 1), model.predict_one, model.learn_one


def main(peer: str, classes: str, format_: str = "jsonl") -> None:
    featurize, predict, learn = {"vw": vowpal_wabbit, "river": river}[peer](int(classes))
    decode, encode, write = msgspec.json.decode, msgspec.json.encode, sys.stdout.buffer.write
    waiting = {}
    for record in csv.DictReader(sys.stdin) if format_ == "csv" else map(decode, sys.stdin.buffer):
        if "text" in record:
            features = waiting[record["id"]] = featurize(record)
            write(encode({"id": record["id"], "label": predict(features)}) + b"\n")
        if label := record.get("label"):
            learn(waiting.pop(record["id"]), label)


if __name__ == "__main__":
    main(*sys.argv[1:])
