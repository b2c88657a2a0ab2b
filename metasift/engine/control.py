"""Decides which levels to retrain, from how earlier interventions in like states turned out."""

import math
from collections.abc import Sequence
from typing import Any

from metasift.cbr.control import ControlPrecedent, choose, expected_outcomes
from metasift.engine.drops import SHORT, Drop
from metasift.engine.pipeline import Pipeline
from metasift.engine.trial import CONTEXT, RELEARN, REWEIGH, Attempt
from metasift.storage.retrainings import Retraining

EXPLORE_EVERY = 4  # drops
FIRST_REST, LONGEST_REST = 256, 8192  # labels between trials; each one in vain doubles the rest


def situation(pipeline: Pipeline, drop: Drop | None) -> dict[str, Any]:
    wrong = pipeline.monitor.window()["wrong"][-SHORT:]
    return {
        "cause": drop.kind if drop else "operator",
        "error": drop.after if drop else float(wrong.sum() / max(len(wrong), 1)),
        "rise": drop.after - drop.before if drop else 0.0,
        "labels": pipeline.changes,
        "context": "=".join(drop.context) if drop and drop.context else "",
    }


def outcome(attempt: Attempt) -> float:
    """The share of the log-loss that was saved. A candidate that lost has only cost time."""
    saved = 1 - attempt.loss / attempt.live_loss if attempt.live_loss else 0.0
    return saved if attempt.won else min(saved, 0.0) - 0.01


def is_resting(history: Sequence[Retraining], labels: int) -> bool:
    if not history:
        return False
    adopted = max((r.seq for r in history if r.result == "adopted"), default=-1)
    in_vain = len({r.seq for r in history if r.seq > adopted})
    rest = min(FIRST_REST * 2**in_vain, LONGEST_REST)
    return bool(labels < history[-1].state_before["labels"] + rest)


def plan(history: Sequence[Retraining], state: dict[str, Any], has_context: bool) -> list[str]:
    """The actions worth trying, the most promising first; with no experience, the cheapest."""
    # Relearning reads every precedent, so it is for drops that last. Waiting until the precedents
    # have doubled keeps its total cost linear.
    relearned = [r.state_before["labels"] for r in history if r.action == RELEARN]
    affordable = state["cause"] == "slow" and state["labels"] >= 2 * max(relearned, default=0)
    actions = [REWEIGH, *[CONTEXT] * has_context, *[RELEARN] * affordable]
    precedents = [
        ControlPrecedent(_comparable(r.state_before), r.action, r.state_after, r.outcome)
        for r in history
        if r.state_after is not None and r.outcome is not None
    ]
    state, turn = _comparable(state), len({r.seq for r in history})
    expected = expected_outcomes(precedents, state, same="cause")
    first = choose(precedents, state, actions, same="cause", explore_every=EXPLORE_EVERY, turn=turn)
    hopeful = [action for action in actions if expected.get(action, 0.0) >= 0]
    if first in hopeful or turn % EXPLORE_EVERY == EXPLORE_EVERY - 1:
        return [first, *(action for action in hopeful if action != first)]
    return []


def _comparable(state: dict[str, Any]) -> dict[str, Any]:
    return state | {"labels": math.log1p(state["labels"])}
