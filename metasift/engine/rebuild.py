"""Learning the model anew from the precedents alone."""

from copy import copy

from metasift.engine import replay, teaching, trial
from metasift.engine.classifier import Classifier
from metasift.engine.keeper import Keeper
from metasift.engine.pipeline import Pipeline
from metasift.engine.repair import Repair
from metasift.storage import regime_names
from metasift.storage.store import Store


def rebuild(store: Store, keeper: Keeper, repair: Repair) -> None:
    """Older snapshots go too, because they hold what the precedents may no longer."""
    pipeline = keeper.to_change()
    repair.start_afresh()
    before = _history(pipeline.classifier)
    relearn(store, pipeline)
    if _history(pipeline.classifier) != before:
        regime_names.clear(store)  # the numbers no longer mean what they did
    keeper.save()


def relearn(store: Store, pipeline: Pipeline) -> None:
    """In memory only."""
    classifier = trial.blank(pipeline.settings, [], pipeline.statements, pipeline.aliases)
    pipeline.forget_judgements()
    monitor = pipeline.monitor
    for segment in replay.precedents(store, pipeline.position):
        as_decided = list(map(copy, segment.changes))  # classifying notes its own foresight
        pipeline.regime = int(segment.classify(classifier).regimes[-1])
        monitor.settle(classifier.context_names())
        monitor.observe(as_decided, classifier.contexts)
    monitor.settle(classifier.context_names())
    pipeline.adopt(classifier)
    pipeline.taught = 0


def needs_mixing(store: Store, pipeline: Pipeline) -> bool:
    """Whether teaching that has just ended added much, and left most of what is known sorted."""
    known = pipeline.monitor.precedents
    if pipeline.taught < max(teaching.LEAST_RUN, known / 20):
        return False
    return len(teaching.sorted_examples(store, pipeline.position)) > known / 2


def _history(classifier: Classifier) -> list[tuple[int, int]]:
    return [(regime["number"], regime.get("visits")) for regime in classifier.describe()["regimes"]]
