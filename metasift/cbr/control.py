"""Control precedents (Rodin): what was done in which state, and how it turned out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from metasift.cbr.similarity import Similarity
from metasift.config.precedents import Precedents

Situation: TypeAlias = Mapping[str, float | str | bool]

DISTRUST = 0.05  # the weight of "no effect" in each mean, so that remote precedents count little


@dataclass(frozen=True, slots=True)
class ControlPrecedent:
    """One intervention. An `outcome` above zero means that it helped."""

    before: Situation
    action: str
    after: Situation
    outcome: float


def expected_outcomes(
    precedents: Sequence[ControlPrecedent], state: Situation, same: str | None = None, k: int = 3
) -> dict[str, float]:
    """For each action tried, the similarity-weighted mean outcome of its `k` nearest precedents.

    Precedents come oldest first, and newer ones win ties. `same` names the feature that holds a
    state's class; only precedents of the state's own class count.
    """
    similarity = Similarity(Precedents(), [state, *(case.before for case in precedents)])
    tried: dict[str, list[ControlPrecedent]] = {}
    for case in reversed(precedents):
        if same is None or case.before.get(same) == state.get(same):
            tried.setdefault(case.action, []).append(case)
    expected = {}
    for action, cases in tried.items():
        nearest = similarity.rank(state, (case.before for case in cases), k)
        total = sum(found.similarity * cases[found.position].outcome for found in nearest)
        expected[action] = total / (DISTRUST + sum(found.similarity for found in nearest))
    return expected


def choose(
    precedents: Sequence[ControlPrecedent],
    state: Situation,
    actions: Sequence[str],
    *,
    same: str | None = None,
    k: int = 3,
    explore_every: int = 8,
    turn: int | None = None,
) -> str:
    """Pick one of `actions`, which come cheapest first.

    The action expected to help most wins. If none is, the cheapest untried one does, and then the
    least harmful. Every `explore_every` turns, the action left alone longest gets another chance.
    `turn` counts interventions; give it when `precedents` holds only the latest ones.
    """
    turn = len(precedents) if turn is None else turn
    if turn % explore_every == explore_every - 1:
        last_used = {case.action: number for number, case in enumerate(precedents)}
        return min(actions, key=lambda action: last_used.get(action, -1))
    expected = expected_outcomes(precedents, state, same, k)
    return max(actions, key=lambda action: (expected.get(action, 0.0), action not in expected))
