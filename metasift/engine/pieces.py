"""Cuts steps into tapes that each have one set of classes and fit in the processor's cache."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from metasift.engine.steps import Verdicts
from metasift.messages.batch import Messages
from metasift.messages.features import featurize
from metasift.messages.types import Message
from metasift.metanet.tape import DECIDE, Tape

MOST_STEPS, FEWEST_STEPS = 2048, 16
MOST_SCORES = 40_000  # rows times classes

Player: TypeAlias = Callable[[Tape, Mapping[int, bytes]], Verdicts]


class Numbered(NamedTuple):
    """Steps whose labels have numbers."""

    ops: NDArray[np.int8]
    rows: NDArray[np.int32]
    labels: NDArray[np.int32]
    messages: Sequence[Message]
    keys: NDArray[np.int64]

    def tape(self, classes: Sequence[str]) -> Tape:
        return Tape(*self, featurize(self.messages), classes)


def cuts(steps: int, arrivals: list[int], classes: int) -> Iterator[tuple[slice, int]]:
    """Stretches of steps, and their classes. `arrivals` are the steps that bring a new class."""
    for count, (begin, end) in enumerate(pairwise([0, *arrivals, steps]), classes):
        length = min(max(MOST_SCORES // (count + 1), FEWEST_STEPS), MOST_STEPS)
        for start in range(begin, end, length) if count else ():
            yield slice(start, min(start + length, end)), count


def play_in_pieces(
    steps: Numbered,
    earlier: Mapping[int, bytes],
    classes: list[str],
    arrivals: list[int],
    play: Player,
) -> Verdicts:
    """`classes` ends with those that arrive. The verdicts have a foresight for every step."""
    rows, count = len(steps.keys), len(steps.ops)
    stretches = list(cuts(count, arrivals, len(classes) - len(arrivals)))
    if stretches == [(slice(0, count), len(classes))]:
        return play(steps.tape(classes), earlier)
    columns = Messages.of(steps.messages)
    traces = np.full(rows, b"", object)
    for row, trace in earlier.items():
        traces[row] = trace
    probabilities, gains = np.zeros((rows, len(classes)), np.float32), np.ones(rows, np.float32)
    regimes, foresight = np.ones(count, np.int32), np.full(count, np.nan, np.float32)
    for part, known in stretches:
        used, local = np.unique(steps.rows[part], return_inverse=True)
        messages = columns.take(used.tolist())
        ops = steps.ops[part]
        piece = Numbered(
            ops, local.astype(np.int32), steps.labels[part], messages, steps.keys[used]
        )
        taught, decided = local[ops != DECIDE], local[ops == DECIDE]
        found = play(
            piece.tape(classes[:known]),
            dict(zip(taught.tolist(), traces[used[taught]], strict=True)),
        )
        probabilities[used[decided], :known] = found.probabilities[decided]
        gains[used[decided]] = found.gains[decided]
        traces[used[decided]] = np.array(found.traces, object)[decided]
        regimes[part], foresight[part] = found.regimes, found.foresight
    return Verdicts(classes, probabilities, traces.tolist(), regimes, gains, foresight)
