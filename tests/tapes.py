"""Tapes and steps written as lists of (op, message, label)."""

import numpy as np

from metasift.engine.steps import Steps
from metasift.messages.features import featurize
from metasift.metanet.tape import DECIDE, Tape


def make_steps(script, keys=None, traces=None):
    """Steps whose rows are the distinct ids. Pass the same `keys` dict to continue a stream.

    `traces` maps ids to the traces of their earlier decisions.
    """
    keys = {} if keys is None else keys
    steps, rows = Steps([], [], [], [], []), {}
    for op, message, label in script:
        if message.id not in rows:
            rows[message.id] = len(rows)
            steps.messages.append(message)
            steps.keys.append(keys.setdefault(message.id, len(keys) + 1))
            if traces and op != DECIDE and message.id in traces:
                steps.traces[rows[message.id]] = traces[message.id]
        steps.ops.append(op)
        steps.rows.append(rows[message.id])
        if op != DECIDE:
            steps.labels.append(label)
    return steps


def make_tape(script, classes, keys=None):
    steps = make_steps(script, keys)
    labels = [-1 if op == DECIDE else classes.index(label) for op, _, label in script]
    return Tape(
        ops=np.array(steps.ops, np.int8),
        rows=np.array(steps.rows, np.int32),
        labels=np.array(labels, np.int32),
        messages=steps.messages,
        keys=np.array(steps.keys, np.int64),
        features=featurize(steps.messages),
        classes=classes,
    )
