"""Finds a drop in efficiency: a sudden one, a slow one, or one in a single context."""

import math
from collections import Counter
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.engine.monitor import Context, Judged, Monitor
from metasift.metanet.tape import State

SHORT, LONG = 128, 1024  # labels
Z = 3.5  # standard errors by which the error must have risen
Z_CONTEXT = 4.5  # stricter, because many contexts are tested
RATIO = 1.25  # and the least factor
PATIENCE = 64  # checkpoints after which the best error so far is half forgotten


class Drop(NamedTuple):
    kind: str  # sudden, slow or context
    before: float  # error rates
    after: float
    context: Context | None = None

    def __str__(self) -> str:
        where = " where {} is {}".format(*self.context) if self.context else ""
        speed = {"sudden": " suddenly", "slow": " slowly"}.get(self.kind, "")
        return f"the error rose{speed} from {self.before:.1%} to {self.after:.1%}{where}"


class DropDetector:
    def __init__(self) -> None:
        self._best = math.inf  # the lowest error over LONG labels, fading towards the current one

    def advance(self, monitor: Monitor) -> None:
        """Called at every checkpoint."""
        wrong = monitor.window()["wrong"][-LONG:]
        if len(wrong) == LONG:
            error = _share(wrong)
            self._best = min(error, self._best)
            self._best += (error - self._best) * math.log(2) / PATIENCE

    def find(self, monitor: Monitor) -> Drop | None:
        judged = monitor.window()
        wrong = judged["wrong"]
        if len(wrong) < 3 * SHORT:
            return None
        earlier = wrong[-SHORT - LONG : -SHORT]
        before, after = _share(earlier), _share(wrong[-SHORT:])
        if _has_risen(before, len(earlier), after, SHORT, Z):
            return Drop("sudden", before, after)
        if drop := _in_a_context(judged, monitor.contexts):
            return drop
        lately = _share(wrong[-LONG:])
        if _has_risen(self._best, LONG, lately, LONG, Z):
            return Drop("slow", self._best, lately)
        return None

    def state(self) -> State:
        return {"best": np.array([self._best])}

    def restore(self, state: State) -> None:
        self._best = float(state["best"][0])


def is_worth_repair(drop: Drop, monitor: Monitor) -> bool:
    """Streams have hard and easy stretches. Only an error above the usual one calls for a trial."""
    wrong = monitor.window()["wrong"][-(LONG if drop.kind == "slow" else 2 * SHORT) :]
    earlier, errors = monitor.judged - len(wrong), monitor.errors - int(wrong.sum())
    if drop.context or earlier < SHORT:
        return True
    usual = errors / earlier
    return _has_risen(usual, min(earlier, LONG), _share(wrong), len(wrong), Z)


def _in_a_context(judged: Judged, names: dict[int, Context]) -> Drop | None:
    split, wrong = len(judged) - 2 * SHORT, judged["wrong"]
    for column in judged["context0"], judged["context1"]:
        latest = column[split:].tolist()
        errors = Counter(compress(latest, wrong[split:].tolist()))
        for code, count in sorted(Counter(latest).items()):
            if code and count >= 24 and len(earlier := wrong[:split][column[:split] == code]) >= 48:
                before, after = _share(earlier), errors[code] / count
                if _has_risen(before, len(earlier), after, count, Z_CONTEXT):
                    return Drop("context", before, after, names[code])
    return None


def _share(flags: NDArray[np.bool_]) -> float:
    return int(np.count_nonzero(flags)) / len(flags)


def _has_risen(before: float, count_before: int, after: float, count_after: int, z: float) -> bool:
    """The two-proportion z-test, with a variance that a spotless past cannot make zero."""
    if after <= before * RATIO:
        return False
    pooled = (before * count_before + after * count_after + 2) / (count_before + count_after + 4)
    variance = max(pooled * (1 - pooled), 0.02) * (1 / count_before + 1 / count_after)
    return after - before > z * math.sqrt(variance)
