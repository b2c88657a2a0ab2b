"""Taking over from a snapshot whose classifier another release laid out."""

import logging
from collections import Counter

from metasift.engine import replay, trial
from metasift.engine.parts import from_json, scatter
from metasift.engine.pipeline import AWAITS_MEANING, SEMANTIC, Pipeline
from metasift.metanet.tape import State
from metasift.storage.store import Store

log = logging.getLogger(__name__)

AGREEMENT = 0.8  # of a regime's labels, that must fall to its number again


def relearn(store: Store, pipeline: Pipeline, former: State) -> set[int]:
    """Give the pipeline a classifier that has learned the labels up to its position.

    Returns the numbers of the regimes that still stand for the same labels.
    """
    log.info("another release wrote the model; learning it anew from the labelled messages")
    classes = from_json(former["classifier/classes"], list[str])
    # Which rules were in force when cannot be learned from labels.
    scatter(former, {"classifier/experts": pipeline.classifier.experts})
    classifier = trial.blank(pipeline.settings, classes, pipeline.statements, pipeline.aliases)
    before: Counter[int] = Counter()
    after: Counter[int] = Counter()
    kept: Counter[int] = Counter()
    for segment in replay.precedents(store, pipeline.position):
        stored = [change.regime for change in segment.changes]
        pipeline.regime = int(segment.classify(classifier).regimes[-1])
        found = [change.regime for change in segment.changes]
        stored = [old or new for old, new in zip(stored, found, strict=True)]  # 0 is unknown
        before.update(stored)
        after.update(found)
        kept.update(old for old, new in zip(stored, found, strict=True) if old == new)
    pipeline.adopt(classifier)
    if not classifier.semantic and any(key.startswith(SEMANTIC) for key in former):
        pipeline.unused = AWAITS_MEANING
    return {n for n, count in kept.items() if count >= AGREEMENT * max(before[n], after[n])}
