"""The fast algorithm: each statement's trust from its neighbours, then a weighted mean."""

import math

import numpy as np

from metasift.metanet.experts.reconcile.problem import (
    Floats,
    Problem,
    Reconciled,
    cell_confidences,
    covering,
)

TOLERANCE = 0.15  # tau: how far apart two honest experts' probabilities tend to be
SEVERITY = 2.0  # kappa
ROUNDS = 1000


def reconcile(problem: Problem) -> Reconciled:
    """estimate = c * (trust-weighted mean of the statements) + (1 - c) * even chance."""
    trusts = settle(problem.stated, problem.confidences, problem.space.overlaps(problem.regions))
    inside = covering(problem.cells or [], len(trusts))
    weights = inside * trusts
    means = weights @ problem.stated / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    sure = cell_confidences(inside, trusts)
    estimates = sure[:, None] * means + (1 - sure[:, None]) / len(problem.classes)
    return Reconciled(trusts, estimates, sure)


def disagreement(stated: Floats) -> Floats:
    """Distances between distributions, scaled so that for two classes they are |p_i - p_j|."""
    squares = (stated**2).sum(axis=1)
    halves = (squares[:, None] + squares) / 2 - stated @ stated.T
    return np.asarray(np.sqrt(np.maximum(halves, 0)))


def settle(stated: Floats, confidences: Floats, overlaps: Floats) -> Floats:
    """The fixed point of odds(trust_i) = odds(confidence_i) * S_i, by damped rounds, where

    S_i = prod_j [1 - trust_j + trust_j * Normal(distance_ij; 0, tau)] ^ (kappa * overlap_ij).
    """
    agreement = np.exp(-0.5 * (disagreement(stated) / TOLERANCE) ** 2)
    agreement /= TOLERANCE * math.sqrt(2 * math.pi)
    exponents = SEVERITY * overlaps * (1 - np.eye(len(stated)))
    trusts = confidences
    for _ in range(ROUNDS):
        logs = exponents * np.log(np.maximum(1 - trusts + trusts * agreement, 1e-300))
        backing = confidences * np.exp(np.clip(logs.sum(axis=1), -600, 600))
        before, trusts = trusts, (trusts + backing / (backing + (1 - confidences))) / 2
        if np.abs(trusts - before).max() < 1e-10:
            break
    return trusts
