"""Fusion: one calibrated probability from all the evidence, p = softmax(sum_m w_m score_m).

The weights learn from traces, the scores as they were when each decision was made. Scores worked
out afresh would know the labels that arrived in between, and be trusted too much.
"""

import math
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner, lean_kernel
from metasift.metanet.stream import traces
from metasift.metanet.stream.arrays import clear, copy, refill, saved
from metasift.metanet.stream.blend import Vector, blend, loosen, newton_step, softmax
from metasift.metanet.stream.traces import LEADING, SOURCES, UNIT, fixed, trace_size
from metasift.metanet.stream.tuning import T
from metasift.metanet.tape import DECIDE, LEARN, State

RULES = SOURCES.index("rules")
DRIFT = 1e-4


class Column(NamedTuple):
    """One score for each class, and what is believed of its weight before any label."""

    name: str
    source: str
    weight: float
    spread: float
    least: float = -math.inf


class Priors(NamedTuple):
    variances: Vector
    least: Vector
    sources: NDArray[np.int64]
    layout: int


class Belief(NamedTuple):
    posterior: Vector  # the covariance of the weights, then a row with their means
    former: Vector  # the posterior before the label whose key is `undoable`
    undoable: NDArray[np.int64]
    counts: NDArray[np.int64]  # labels in force, per class


class Script(NamedTuple):
    ops: NDArray[np.int8]
    rows: NDArray[np.int32]
    labels: NDArray[np.int32]
    keys: NDArray[np.int64]
    regimes: NDArray[np.int32]  # per step
    names: NDArray[np.int32]  # per class: its hash
    declared: NDArray[np.bool_]  # per class: whether a rule names it


class Fused(NamedTuple):
    probabilities: NDArray[np.float32]  # (rows, classes)
    traces: NDArray[np.int16]  # per row; filled beforehand for rows decided earlier
    margins: NDArray[np.float32]  # per row: the best class's probability less the next one's
    foresight: NDArray[np.float32]  # per step


class Scratch(NamedTuple):
    chances: Vector
    gaps: Vector  # (alternatives, columns)
    vectors: Vector  # (2, columns)


@inner
def weigh(
    belief: Belief, priors: Priors, script: Script, scores: NDArray[np.float32], out: Vector
) -> int:
    """The probability of each class into `out`. Returns how many classes are known."""
    weights, classes, known, labels, ruled = belief.posterior[-1], scores.shape[1], 0, 0, 0.0
    clear(out, classes)
    for column in range(len(weights)):
        for label in range(classes):
            out[label] += weights[column] * scores[column, label]
        if priors.sources[column] == RULES:
            for label in range(classes):
                ruled = scores[column, label] if scores[column, label] else ruled
    for label in range(classes):
        labels += belief.counts[label]
        if belief.counts[label] > 0 or script.declared[label]:
            known += 1
        else:
            out[label] = -math.inf
    if labels == 0 and ruled == 0:
        return 0
    softmax(out, classes)
    # Some doubt always remains, the more so the fewer labels there are.
    doubt = 1e-4 + (1.0 / (labels + 2) if ruled == 0 else 0.0)
    if known == 1 and ruled != 0:
        doubt = max(1e-4, 1.0 - math.exp(ruled) / 2)
    for label in range(classes):
        if belief.counts[label] > 0 or script.declared[label]:
            out[label] = (1.0 - doubt) * out[label] + (doubt / known if known > 1 else 0.0)
    return known


@inner
def record(
    weights: Vector,
    priors: Priors,
    script: Script,
    scores: NDArray[np.float32],
    known: int,
    work: Scratch,
    trace: NDArray[np.int16],
) -> float:
    """Write the trace of the decision in `work.chances`, using those up. Returns its margin."""
    chances, gaps, classes = work.chances, work.vectors[0], scores.shape[1]
    count, columns = min(known, LEADING + 1), len(weights)
    trace[traces.LAYOUT], trace[traces.COLUMNS], trace[traces.COUNT] = priors.layout, columns, count
    first, best, margin = 0, 0.0, 0.0
    for alternative in range(count):
        label = 0
        for other in range(classes):
            label = other if chances[other] > chances[label] else label
        name, chance = np.int64(script.names[label]), chances[label]
        if alternative == 0:
            first, best, margin = label, chance, chance
        elif alternative < LEADING or known == count:
            for column in range(columns):
                gaps[column] = scores[column, label] - scores[column, first]
        else:
            name, chance, explained = 0, 0.0, 0.0
            for other in range(classes):
                chance += chances[other]
            for column in range(columns):
                total = 0.0
                for other in range(classes):
                    total += chances[other] * scores[column, other]
                gaps[column] = total / chance - scores[column, first]
                explained += weights[column] * gaps[column]
            trace[traces.OFFSET] = fixed(
                min(math.log(chance / best) - explained, math.log(known)), UNIT
            )
        traces.write_alternative(trace, alternative, name, chance, gaps)
        if alternative == 1:
            margin, shares = best - chance, work.vectors[1]
            clear(shares, len(SOURCES))
            for column in range(columns):
                shares[priors.sources[column]] -= weights[column] * gaps[column]
            for source in range(len(SOURCES)):
                trace[traces.SHARES + source] = fixed(shares[source], UNIT)
        chances[label] = 0.0
    return margin


@inner
def train(
    belief: Belief,
    priors: Priors,
    trace: NDArray[np.int16],
    truth: int,
    rate: float,
    work: Scratch,
    t,
) -> None:
    weights, covariance, count = (
        belief.posterior[-1],
        belief.posterior[:-1],
        np.int64(trace[traces.COUNT]),
    )
    traces.read_gaps(trace, work.gaps)
    blend(weights, work.gaps, count, work.chances)
    work.chances[count - 1] += trace[traces.OFFSET] / UNIT
    softmax(work.chances, count)
    newton_step(weights, covariance, work.gaps, work.chances, count, truth, rate, work.vectors)
    loosen(covariance, priors.variances, t.drift)
    for column in range(len(weights)):
        weights[column] = max(weights[column], priors.least[column])


@inner
def copy_rows(source: Vector, target: Vector) -> None:
    for row in range(len(source)):
        copy(source[row], target[row], source.shape[1])


@lean_kernel
def play(
    belief: Belief,
    priors: Priors,
    script: Script,
    scores: NDArray[np.float32],
    work: Scratch,
    out: Fused,
    tuning,
) -> None:
    for step in range(len(script.ops)):
        row, label = script.rows[step], script.labels[step]
        trace = out.traces[row]
        if script.ops[step] == DECIDE:
            known = weigh(belief, priors, script, scores[row], work.chances)
            if known:
                copy(work.chances, out.probabilities[row], scores.shape[2])
                trace[traces.REGIME] = min(script.regimes[step], 32767)
                out.margins[row] = record(
                    belief.posterior[-1], priors, script, scores[row], known, work, trace
                )
            continue
        learning, truth = script.ops[step] == LEARN, -1
        belief.counts[label] = max(0, belief.counts[label] + (1 if learning else -1))
        if traces.is_sound(trace):
            truth = traces.alternative_of(trace, np.int64(script.names[label]))
            out.foresight[step] = traces.chance_at(trace, truth) if truth >= 0 else 0.0
            if truth >= 0 and traces.name_at(trace, truth) == 0:
                out.foresight[step] /= max(1, len(script.names) - LEADING)
        if truth < 0 or trace[traces.LAYOUT] != priors.layout:
            continue
        if not learning and belief.undoable[0] == script.keys[row]:
            copy_rows(belief.former, belief.posterior)
        else:
            copy_rows(belief.posterior, belief.former)
            train(belief, priors, trace, truth, 1.0 if learning else -1.0, work, tuning[0])
        belief.undoable[0] = script.keys[row] if learning else -1


class Fusion:
    """`optional` columns come last, and traces stay usable when they are switched on or off."""

    def __init__(self, columns: Sequence[Column], optional: Sequence[Column], classes: int) -> None:
        self.columns = [*columns, *optional]
        names, sources, weights, spreads, least = zip(*self.columns, strict=True)
        layout = zlib.crc32("\n".join(names[: len(columns)]).encode()) & 0x7FFF
        places = np.array([SOURCES.index(source) for source in sources])
        self._priors = Priors(np.square(spreads), np.array(least), places, layout)
        posterior = np.vstack([np.diag(self._priors.variances), weights])
        self._belief = Belief(
            posterior, posterior.copy(), np.full(1, -1), np.zeros(classes, np.int64)
        )
        size = len(names)
        self._work = Scratch(
            np.zeros(max(classes, LEADING + 1)), np.zeros((LEADING + 1, size)), np.zeros((2, size))
        )

    @property
    def weights(self) -> Vector:
        return self._belief.posterior[-1]

    @property
    def counts(self) -> NDArray[np.int64]:
        return self._belief.counts

    def run(
        self, script: Script, scores: NDArray[np.float32], earlier: Mapping[int, bytes]
    ) -> tuple[Fused, list[bytes]]:
        """Fuse scores shaped (rows, columns, classes). `earlier` has the traces of some rows."""
        rows, columns, classes = scores.shape
        size = trace_size(min(classes, LEADING + 1), columns)
        width = max(size, max(map(len, earlier.values()), default=0) // 2)
        table = np.zeros((rows, width), np.int16)
        if earlier:
            padded = b"".join(
                [raw.ljust(2 * width, b"\0")[: 2 * width] for raw in earlier.values()]
            )
            table[list(earlier)] = np.frombuffer(padded, np.int16).reshape(-1, width)
        foresight = np.full(len(script.ops), np.nan, np.float32)
        out = Fused(
            np.zeros((rows, classes), np.float32), table, np.zeros(rows, np.float32), foresight
        )
        play(self._belief, self._priors, script, scores, self._work, out, T)
        written = np.ascontiguousarray(table[:, :size]).view(f"V{2 * size}")
        return out, written.ravel().tolist()

    def refit(
        self, raw: Sequence[bytes], labels: NDArray[np.int32], names: NDArray[np.int32]
    ) -> None:
        """Become as unsure of the weights as at the start, and train them on these traces."""
        self._belief.posterior[:-1] = np.diag(self._priors.variances)
        count, counts = len(raw), self.counts.copy()
        rows, ops = np.arange(count, dtype=np.int32), np.full(count, LEARN, np.int8)
        script = Script(ops, rows, labels, np.full(count, -1), rows, names, np.zeros(0, np.bool_))
        self.run(script, np.zeros((count, len(self.columns), 0), np.float32), dict(enumerate(raw)))
        self.counts[:] = counts

    def state(self) -> State:
        return saved(self._belief, "belief")

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        stored = state["belief.posterior"]
        if stored.shape == self._belief.posterior.shape:
            refill(self._belief, "belief", state)
            return
        shared = min(stored.shape[1], len(self.columns))
        posterior = self._belief.posterior.copy()
        posterior[:shared, :shared], posterior[-1, :shared] = (
            stored[:shared, :shared],
            stored[-1, :shared],
        )
        refill(self._belief, "belief", {**state, "belief.posterior": posterior})
        self._belief.undoable[0] = -1
