"""Everything a snapshot holds: the classifier, the regulator and the monitor."""

from collections import Counter
from typing import Any

from metasift.config.settings import Settings
from metasift.engine.classifier import Classifier, has_layout
from metasift.engine.drops import DropDetector
from metasift.engine.monitor import Monitor
from metasift.engine.parts import Stateful, from_json, gather, scatter, to_json
from metasift.engine.regulator import Policy, Regulator
from metasift.engine.segment import CHECKPOINT, Segment
from metasift.metanet.experts.statements import Statement
from metasift.metanet.tape import State

SEMANTIC = "classifier/semantic/"
# In place of sentence vectors that an upgrade without --semantic could not make anew.
AWAITS_MEANING: State = {f"{SEMANTIC}awaited": to_json(True)}
Totals: Any = tuple[int, int, int, int, dict[str, int], list[Statement], Policy]


class Pipeline:
    """Its state follows from the segments played, so playing the journal again restores it."""

    def __init__(self, settings: Settings, live: bool) -> None:
        self.settings = settings
        self._live = live
        self._use(Classifier(settings))
        self.regulator = Regulator(Policy.of(Settings(), live))
        self.forget_judgements()
        self.statements: list[Statement] = []
        self.position = 0  # the last `seq` played
        self.changes = 0  # label changes played
        self.taught = 0  # labelled examples since the last unlabelled message
        self.regime = 1
        # A command run without --semantic passes the sentence vectors on as it found them.
        self.unused: State = {}

    @property
    def aliases(self) -> dict[str, str]:
        """What the statements call the special fields. A command need not be told again."""
        return self.classifier.experts.aliases

    def adopt(self, classifier: Classifier) -> None:
        """Go on with another classifier, which has learned every label so far."""
        classifier.set_rules(self.statements)
        classifier.experts.take_history(self.classifier.experts)
        self.unused = {}
        self._use(classifier)

    def _use(self, classifier: Classifier) -> None:
        self.classifier = classifier
        if classifier.semantic:
            classifier.semantic.live = self._live

    def forget_judgements(self) -> None:
        self.monitor, self.drops = Monitor(), DropDetector()
        self.monitor.watched = [name.casefold() for name in self.settings.model.context or ()]
        self.follow(self.regulator.policy)

    def follow(self, policy: Policy) -> None:
        self.regulator.follow(policy)
        self.monitor.wanted = {name.casefold() for name in policy.wanted or self.regulator.gates}

    def set_rules(self, statements: list[Statement]) -> None:
        self.statements = statements
        self.classifier.set_rules(statements)

    def play(self, segment: Segment) -> bool:
        """Decide and learn. Returns whether the segment ended at a checkpoint."""
        if not segment.end:
            return False
        verdicts = segment.classify(self.classifier)
        self.position, self.regime = segment.end, int(verdicts.regimes[-1])
        self.taught = segment.taught_at_end(self.taught)
        if len(segment.entries):
            segment.note(self.regulator.decide(segment.entries, verdicts))
        if not segment.changes:
            return False
        self.monitor.observe(segment.changes, self.classifier.contexts)
        before, self.changes = self.changes, self.changes + len(segment.changes)
        if before // CHECKPOINT == self.changes // CHECKPOINT:
            return False
        fresh = self.monitor.settle(self.classifier.context_names())
        if len(listed := fresh[fresh["listed"] >= 0]):
            self.regulator.candidates.learn(listed["foresight"], listed["listed"])
        self.drops.advance(self.monitor)
        return True

    def state(self) -> State:
        regulator = self.regulator
        counts = self.position, self.changes, self.taught, self.regime, regulator.routes
        totals = to_json((*counts, self.statements, regulator.policy))
        return self.unused | gather(self._parts()) | {"flags": regulator.flags, "totals": totals}

    def restore(self, state: State) -> bool:
        """Returns False, with the classifier left blank, if that part must be learned anew."""
        awaited = self.classifier.semantic and AWAITS_MEANING.keys() <= state.keys()
        if not (fits := has_layout(state.get("classifier/layout")) and not awaited):
            state = {k: v for k, v in state.items() if not k.startswith("classifier/")}
        totals = from_json(state["totals"], Totals)
        self.position, self.changes, self.taught, self.regime, routes = totals[:5]
        self.regulator.routes, self.regulator.flags = Counter(routes), state["flags"]
        self.statements, policy = totals[5:]
        self.follow(policy)
        scatter(state, self._parts())
        if not self.classifier.semantic:
            self.unused = {k: v for k, v in state.items() if k.startswith(SEMANTIC)}
        return fits

    def _parts(self) -> dict[str, Stateful]:
        gates = {f"gate {route.encode().hex()}": g for route, g in self.regulator.gates.items()}
        return {
            "classifier": self.classifier,
            "reviewer": self.regulator.reviewer,
            "candidates": self.regulator.candidates,
            "monitor": self.monitor,
            "drops": self.drops,
            **gates,
        }
