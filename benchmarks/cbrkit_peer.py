"""cbrkit's ten nearest by Jaccard similarity, for lists of words given as JSON on standard input.

It runs as a process of its own, because cbrkit may need an older pandas than metasift has.
"""

import json
import sys
import time

import cbrkit


def jaccard(x: frozenset[int], y: frozenset[int]) -> float:
    shared = len(x & y)
    return shared / max(1, len(x) + len(y) - shared)


def main() -> None:
    given = json.load(sys.stdin)
    cases = dict(enumerate(map(frozenset, given["cases"])))
    retriever = cbrkit.retrieval.build(jaccard, limit=10)
    began = time.process_time()
    for query in given["queries"]:
        cbrkit.retrieval.apply(cases, frozenset(query), retriever)
    print((time.process_time() - began) / len(given["queries"]))


if __name__ == "__main__":
    main()
