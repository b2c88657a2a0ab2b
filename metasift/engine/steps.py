"""What the Sifter asks of the classifier, and what it gets back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from metasift.messages.types import Message

Numbers: TypeAlias = list[int] | NDArray[np.integer[Any]]


@dataclass(slots=True)
class Steps:
    """A `Tape` before its messages have features and its labels have numbers."""

    ops: Numbers
    rows: Numbers
    labels: list[str]  # one for each LEARN or UNLEARN step, in order
    messages: Sequence[Message]  # per row
    keys: Numbers  # per row
    # For rows decided earlier, here or by another replica: the trace of that decision.
    traces: dict[int, bytes] = field(default_factory=dict)


@dataclass(slots=True)
class Verdicts:
    """The classifier's answer. Entries of rows without a DECIDE step mean nothing."""

    classes: list[str]
    probabilities: NDArray[np.float32]  # (rows, classes); zero for classes not known at the time
    traces: list[bytes]  # per row: the evidence at decision time, for learning and explaining
    regimes: NDArray[np.int32]  # per step: the regime in force after it
    gains: NDArray[np.float32]  # per row: how much its label would teach; only the order matters
    # Per LEARN or UNLEARN step: the probability the original decision gave that label, else NaN.
    foresight: NDArray[np.float32]
