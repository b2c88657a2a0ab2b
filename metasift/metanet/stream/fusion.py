"""Fusion: one calibrated probability from all the evidence, p = softmax(sum_m w_m score_m).

The weights learn from traces, the scores as they were when each decision was made. Scores worked
out afresh would know the labels that arrived in between, and be trusted too much. A share of
every probability, the hedge, goes evenly to all classes: it is the rate, found by online EM, at
which the evidence has been of no use at all, as it is when a regime has changed unnoticed.
"""

import math
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metasift.jit import inner, lean_kernel, wide
from metasift.metanet.stream import traces
from metasift.metanet.stream.alternatives import Blend, Classes, Scratch, record, weigh
from metasift.metanet.stream.arrays import copy, refill, saved
from metasift.metanet.stream.blend import Vector, blend, loosen, newton_step, softmax
from metasift.metanet.stream.traces import LEADING, SOURCES, UNIT, trace_size
from metasift.metanet.tape import DECIDE, LEARN, State

FIRST_HEDGE = 0.03
DRIFT = 1e-4
HEDGE_LABELS = 500  # that the hedge remembers
HEDGE, LABELS = range(2)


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
    rules: int  # the column
    layout: int  # a hash of the columns' names


class Belief(NamedTuple):
    # The covariance of the weights, a row with their means, and one with the HEDGE and its LABELS.
    posterior: Vector
    former: Vector  # the same before the label whose key is `undoable`
    undoable: NDArray[np.int64]


class Script(NamedTuple):
    ops: NDArray[np.int8]
    rows: NDArray[np.int32]
    labels: NDArray[np.int32]
    keys: NDArray[np.int64]
    regimes: NDArray[np.int32]  # the last three as in `Findings`; an owner of 0 fits any trace
    owners: NDArray[np.int32]
    sureness: NDArray[np.float32]


class Fused(NamedTuple):
    probabilities: NDArray[np.float32]  # (rows, classes)
    traces: NDArray[np.int16]  # per row; filled beforehand for rows decided earlier
    margins: NDArray[np.float32]  # per row: the best class's probability less the next one's
    foresight: NDArray[np.float32]  # per step


@inner
def train(
    belief: Belief,
    priors: Priors,
    trace: NDArray[np.int16],
    truth: int,
    even: float,
    rate: float,
    work: Scratch,
) -> None:
    """Learn from a trace; `even` is the true alternative's share of all classes."""
    covariance, weights, hedge = belief.posterior[:-2], belief.posterior[-2], belief.posterior[-1]
    count = wide(trace[traces.COUNT])
    traces.read_gaps(trace, work.gaps)
    blend(weights, work.gaps, count, work.chances)
    work.chances[count - 1] += trace[traces.OFFSET] / UNIT
    softmax(work.chances, count)
    if rate >= 0:
        share = max(hedge[HEDGE], 0.002)  # EM could never leave zero
        useless = share * even / (share * even + (1 - share) * work.chances[truth])
        rate *= 1 - 0.75 * useless  # in full, this would excuse too many confident mistakes
        hedge[LABELS] = min(hedge[LABELS] + 1, HEDGE_LABELS)
        hedge[HEDGE] += 2 * (useless - share) / (hedge[LABELS] + 8)
        hedge[HEDGE] = min(max(hedge[HEDGE], 0.0), 0.95)
    newton_step(weights, covariance, work.gaps, work.chances, count, truth, rate, work.vectors)
    loosen(covariance, priors.variances, DRIFT)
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
    classes: Classes,
    script: Script,
    scores: NDArray[np.float32],
    spoken: Blend,
    work: Scratch,
    out: Fused,
) -> None:
    weights, own = belief.posterior[-2], belief.posterior[-1]
    count, current = scores.shape[2], False
    for step in range(len(script.ops)):
        row, label = script.rows[step], script.labels[step]
        trace = out.traces[row]
        if script.ops[step] == DECIDE:
            if not current:
                current = True
                for place in range(len(spoken.columns)):
                    spoken.weights[place] = weights[spoken.columns[place]]
            competing = weigh(spoken, scores[row], priors.rules, own[HEDGE], classes, work)
            if competing:
                copy(work.chances, out.probabilities[row], count)
                trace[traces.LAYOUT], trace[traces.REGIME] = (
                    priors.layout,
                    script.regimes[step] & 0x7FFF,
                )
                out.margins[row] = record(spoken, scores[row], competing, classes, work, trace)
            continue
        learning, current = script.ops[step] == LEARN, False
        classes.counts[label] = max(0, classes.counts[label] + (1 if learning else -1))
        if not traces.is_sound(trace):
            continue
        truth, out.foresight[step] = (
            traces.alternative_of(trace, wide(classes.names[label])),
            0.0,
        )
        if truth < 0:
            continue
        pooled = max(1, count - LEADING) if traces.name_at(trace, truth) == 0 else 1
        out.foresight[step] = traces.chance_at(trace, truth) / pooled
        if trace[traces.LAYOUT] != priors.layout or trace[traces.COUNT] == 1:
            continue
        if not learning and belief.undoable[0] == script.keys[row]:
            copy_rows(belief.former, belief.posterior)
        else:
            # A decision made under the wrong regime says nothing about the sources.
            owner = script.owners[step] & 0x7FFF
            rate = script.sureness[step] * (owner == 0 or owner == trace[traces.REGIME])
            copy_rows(belief.posterior, belief.former)
            train(belief, priors, trace, truth, pooled / count, rate if learning else -1.0, work)
        belief.undoable[0] = script.keys[row] if learning else -1


class Fusion:
    """`optional` columns come last, and traces stay usable when they are switched on or off.

    Traces of another `edition`, whose columns may mean something else, teach nothing.
    """

    def __init__(
        self, columns: Sequence[Column], optional: Sequence[Column], classes: int, edition: int = 0
    ) -> None:
        self.columns = [*columns, *optional]
        self.counts = np.zeros(classes, np.int64)  # labels in force
        names, sources, weights, spreads, least = zip(*self.columns, strict=True)
        layout = zlib.crc32("\n".join(names[: len(columns)]).encode(), edition) & 0x7FFF
        self._sources, size = np.array(list(map(SOURCES.index, sources)), np.uint64), len(names)
        self._priors = Priors(np.square(spreads), np.array(least), sources.index("rules"), layout)
        posterior = np.vstack([np.diag(self._priors.variances), weights, np.zeros(size)])
        posterior[-1, HEDGE] = FIRST_HEDGE
        self._belief = Belief(posterior, posterior.copy(), np.full(1, -1))
        chances = np.zeros(max(classes, LEADING + 1))
        self._work = Scratch(
            chances, chances.astype(np.float32), np.zeros((LEADING + 1, size)), np.zeros((2, size))
        )

    @property
    def weights(self) -> Vector:
        weights: Vector = self._belief.posterior[-2]
        return weights

    def run(
        self,
        script: Script,
        classes: Classes,
        scores: NDArray[np.float32],
        spoken: NDArray[np.bool_],
        earlier: Mapping[int, bytes],
    ) -> tuple[Fused, list[bytes]]:
        """Fuse scores shaped (rows, columns, classes). `earlier` has the traces of some rows."""
        rows, columns, count = scores.shape
        size = trace_size(min(count, LEADING + 1), columns)
        longest = (max(map(len, earlier.values()), default=0) + 1) // 2
        width = max(size, min(longest, trace_size(LEADING + 1, 2 * columns)))
        table = np.zeros((rows, width), np.int16)
        if earlier:
            padded = b"".join(
                [raw.ljust(2 * width, b"\0")[: 2 * width] for raw in earlier.values()]
            )
            table[list(earlier)] = np.frombuffer(padded, np.int16).reshape(-1, width)
        foresight = np.full(len(script.ops), np.nan, np.float32)
        out = Fused(
            np.zeros((rows, count), np.float32), table, np.zeros(rows, np.float32), foresight
        )
        live = spoken.nonzero()[0]
        blended = Blend(live.view(np.uint64), np.empty(len(live), np.float32), self._sources[live])
        play(self._belief, self._priors, classes, script, scores, blended, self._work, out)
        return out, np.ascontiguousarray(table[:, :size]).view(f"S{2 * size}").ravel().tolist()

    def refit(self, raw: Sequence[bytes], labels: NDArray[np.int32], classes: Classes) -> None:
        """Become as unsure of the weights as at the start, and train them on these traces.

        The hedge may only rise: weights always look sound on the traces that they were fitted to.
        """
        posterior = self._belief.posterior
        hedge = posterior[-1, HEDGE]
        posterior[:-2], posterior[-1, LABELS] = np.diag(self._priors.variances), 0
        count = len(raw)
        ops, rows, anywhere = (
            np.full(count, LEARN, np.int8),
            np.arange(count, dtype=np.int32),
            np.zeros(count, np.int32),
        )
        script = Script(
            ops, rows, labels, np.full(count, -1), anywhere, anywhere, np.ones(count, np.float32)
        )
        scores = np.zeros((count, len(self.columns), len(classes.names)), np.float32)
        classes, silent = classes._replace(counts=self.counts.copy()), np.zeros(0, np.bool_)
        self.run(script, classes, scores, silent, dict(enumerate(raw)))
        posterior[-1, HEDGE] = max(hedge, posterior[-1, HEDGE])

    def state(self) -> State:
        return saved(self._belief, "belief") | {"counts": np.trim_zeros(self.counts, "b").copy()}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self.counts[:] = 0
        self.counts[: len(state["counts"])] = state["counts"]
        stored, posterior = state["belief.posterior"], self._belief.posterior
        if stored.shape == posterior.shape:
            refill(self._belief, "belief", state)
        else:
            both = min(stored.shape[1], posterior.shape[1])
            posterior[:both, :both], posterior[-2:, :both] = (
                stored[:both, :both],
                stored[-2:, :both],
            )
