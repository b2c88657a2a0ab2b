"""What the labelled vectors say about a new one."""

import numpy as np
from numpy.typing import NDArray

from metasift.cbr.semantic.encoder import MANNER, TOPIC, Vector
from metasift.cbr.semantic.vectors import Summary

# With the mean and spread of each one's weight before any label.
COLUMNS = {
    "manner by prototype": (0.4, 0.28),
    "manner by ridge": (0.35, 0.16),
    "topic by neighbours": (0.12, 0.2),
    "topic by nearest": (0.3, 0.2),
    "topic by name": (0.75, 0.25),
}
NEIGHBOURS, SHARPNESS, NOISE = 32, 2.0, 0.1
NAME_LABELS = 3


def score(embedding: Vector, known: Summary, names: Vector) -> NDArray[np.float64]:
    """A row for each of COLUMNS, over `known.classes`, times 4 ln(1 + their number).

    Prototype: how far x lies from the mean of all vectors, in the direction of the class's mean.
    Ridge: the estimate of the class's indicator, x' P (the sum of its vectors).
    Nearest: the cosine to the class's nearest vector.
    Name: the cosine to the class's name less that of the mean vector, which some names are always
    nearer to, over sqrt(1 + labels per class / NAME_LABELS).

    Neighbours and nearest heed the regime's own vectors alone. The rest heed those of all
    regimes, so that a new one, which may be a false alarm, does not start from nothing.
    """
    topic, manner, count = embedding[TOPIC], embedding[MANNER], len(known.classes)
    cosines = (known.topics @ topic)[known.slots]
    nearest = np.zeros(count, np.float32)
    np.maximum.at(nearest, known.places, cosines)
    rows = (
        known.directions @ (manner - known.mean),
        known.sums @ (known.inverse @ manner),
        by_neighbours(cosines, known) if len(cosines) else np.zeros(count),
        nearest,
        names[known.classes]
        @ (topic - known.centre)
        / np.sqrt(1 + known.labels / count / NAME_LABELS),
    )
    scores: NDArray[np.float64] = np.array(rows) * (4 * np.log1p(count))
    return scores


def by_neighbours(cosines: Vector, known: Summary) -> NDArray[np.float64]:
    """A Gaussian process on the NEIGHBOURS nearest vectors: k' (K + NOISE I)^-1 (their labels).

    The kernel is exp(SHARPNESS (cosine - 1)). Unlike in a vote, near copies share one voice.
    """
    near = np.argpartition(-cosines, min(NEIGHBOURS, len(cosines)) - 1)[:NEIGHBOURS]
    vectors = known.topics[known.slots[near]]
    among, towards = (np.exp(SHARPNESS * (c - 1)) for c in (vectors @ vectors.T, cosines[near]))
    voices = np.linalg.solve(among + NOISE * np.eye(len(near)), towards)
    return np.bincount(known.places[near], voices, len(known.classes)).astype(np.float64)
