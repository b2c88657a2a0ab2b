"""Chooses the messages that a person should label."""

import numpy as np
from numpy.typing import NDArray

from metasift.jit import kernel
from metasift.metanet.tape import State

RANDOM_SHARE = 0.1  # of the budget; these labels show how the unflagged messages fare
MOST_CREDIT = 20.0


@kernel
def gains_of(
    margins: NDArray[np.float32], novelty: NDArray[np.float32], keys: NDArray[np.int64]
) -> NDArray[np.float32]:
    """A label teaches most where the call is close and the words are new.

    A lot, drawn from the key, keeps a run of like messages from taking the whole budget.
    """
    gains = np.empty(len(keys), np.float32)
    for row in range(len(keys)):
        lot = keys[row] * 0.6180339887
        gains[row] = 1 - margins[row] + 0.3 * novelty[row] + lot - np.floor(lot)
    return gains


class Reviewer:
    def __init__(self, budget: float) -> None:
        self.budget = budget
        self._gains = np.zeros(256, np.float32)
        self._account = np.zeros(2)  # messages seen, credit

    def flag(self, gains: NDArray[np.float32]) -> NDArray[np.int8]:
        """For each message 0, or 1 if its label would teach much, or 2 if it was drawn by lot."""
        return _flag(gains, self.budget, self._gains, self._account)

    def state(self) -> State:
        return {"gains": self._gains, "account": self._account}

    def restore(self, state: State) -> None:
        self._gains, self._account = state["gains"], state["account"]


@kernel
def _flag(
    gains: NDArray[np.float32],
    budget: float,
    recent: NDArray[np.float32],
    account: NDArray[np.float64],
) -> NDArray[np.int8]:
    """Each message earns `budget` of credit, and each flag costs 1.

    A message is flagged when its gain ranks in the top budget * (1/2 + credit / 10) of recent ones.
    """
    flags = np.zeros(len(gains), np.int8)
    for i in range(len(gains)):
        seen = int(account[0])
        filled = min(seen, len(recent))
        gain, above = gains[i], 0
        for j in range(filled):
            above += recent[j] > gain
        recent[seen % len(recent)] = gain
        credit = min(account[1] + budget, MOST_CREDIT)
        lot = (seen + 1) * 0x2545F4914F6CDD1D
        lot = (((lot ^ (lot >> 29)) * 0x5851F42D4C957F2D) >> 24) & 0xFFFFFF
        if budget >= 1 or (credit >= 1 and above <= filled * budget * (0.5 + credit / 10)):
            flags[i] = 1
        elif lot < budget * RANDOM_SHARE * 0x1000000:
            flags[i] = 2
        account[0] = seen + 1
        account[1] = credit - (flags[i] > 0)
    return flags
