"""A stretch of the stream, in the form that every source of evidence reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from metasift.messages.features import Features
from metasift.messages.types import Message

DECIDE, LEARN, UNLEARN = 0, 1, 2

State: TypeAlias = dict[str, NDArray[Any]]


@dataclass(frozen=True, slots=True)
class Tape:
    """Steps in stream order. Step `i` applies `ops[i]` to the message in row `rows[i]`.

    A row is decided at most once, and may be learned or unlearned by later steps. A row that an
    earlier tape decided has no DECIDE step here. The classes do not change within a tape.
    """

    ops: NDArray[np.int8]
    rows: NDArray[np.int32]
    labels: NDArray[np.int32]  # per step: the class learned or unlearned, or -1
    messages: Sequence[Message]  # per row; a source never reads their `label`
    keys: NDArray[np.int64]  # per row: the message's number in the store
    features: Features
    classes: Sequence[str]


class Source(Protocol):
    """One kind of evidence: it gives every class a score in each of its `columns`."""

    columns: tuple[str, ...]

    def run(self, tape: Tape) -> NDArray[np.float32] | None:
        """Play the steps in order, and return scores shaped (rows, columns, classes).

        Scores are on a log-odds scale, and zero where there is nothing to say or no DECIDE
        step; None stands for all zeros. The result must not depend on where tapes are cut.
        """

    def explain(self, tape: Tape) -> dict[str, Any]:
        """Say, as JSON-ready data, what speaks for each class in row 0. Change nothing."""

    def state(self) -> State:
        """Everything needed to carry on with the same scores, as plain arrays."""

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Take over the arrays of an earlier `state()`."""
