"""What the Sifter asks of the classifier, and what it gets back."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from metasift.messages.types import Message


@dataclass(slots=True)
class Steps:
    """A `Tape` before its messages have features and its labels have numbers."""

    ops: list[int] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)  # one for each LEARN or UNLEARN step, in order
    messages: list[Message] = field(default_factory=list)  # per row
    keys: list[int] = field(default_factory=list)  # per row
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
