"""Temporary."""

import numpy as np

VALUES = dict(
    opens=5.0,
    returns=8.0,
    hazard=6.0,
    mix0=0.7,
    mixvar=0.5,
    lend=0.02,
    proof=7.0,
    rate=0.03,
    probation=150.0,
    alike=0.02,
    young=20.0,
    fresh=30.0,
    cue=8.0,
    drift=0.0,
    a=0.0,
    b=1.0,
    c=1.5,
    d=2.0,
    e=0.7,
    quit=4.0,
)
TUNING = np.dtype([(name, "f8") for name in VALUES])
T = np.array([tuple(VALUES.values())], TUNING)
