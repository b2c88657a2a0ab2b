"""The Bayesian algorithm: the posterior mean of P(class | x) over random logical trees."""

import numpy as np

from metasift.metanet.experts.reconcile import prior
from metasift.metanet.experts.reconcile.prior import DRAWS, JEFFREYS, Coverage, log_beta
from metasift.metanet.experts.reconcile.problem import (
    Problem,
    Reconciled,
    cell_confidences,
    covering,
)


def reconcile(
    problem: Problem, leaves: int | None = None, draws: int = DRAWS, seed: int = 0
) -> Reconciled:
    """Each leaf's class shares are drawn given the sample; the statements then weigh the tree."""
    space, classes, experts = problem.space, problem.classes, len(problem.experts)
    cells = prior.required(space.cells(problem.regions[:experts]))
    shown = prior.required(problem.cells)
    areas = covering(cells, experts) * np.array([[space.volume(cell.box)] for cell in cells])
    possible = areas.sum(axis=0) > 0
    areas[:, possible] /= areas[:, possible].sum(axis=0)
    claims = [
        (rule, classes.index(label))
        for rule, statement in enumerate(problem.experts)
        for label in list(statement.probabilities)[: len(classes) - 1]  # the last would follow
        if possible[rule]
    ]
    rules, labels = np.array(claims, np.int64).reshape(-1, 2).T
    claimed, owners = problem.stated[rules, labels], np.eye(experts)[rules]

    in_cells, in_shown = (Coverage(space, [cell.box for cell in each]) for each in (cells, shown))
    answers = [classes.index(message.label or "") for message in problem.sample]
    tally = prior.Tally(space, space.locate(problem.sample), answers, len(classes))
    means, rng = prior.WeightedMeans(), np.random.default_rng(seed)
    leaves = leaves or min(max(4, len(problem.statements) + 1), 16)
    for forest in prior.forests(space, leaves, draws, seed):
        alphas = JEFFREYS + tally.of(forest)
        values = rng.gamma(alphas)
        values /= values.sum(axis=1, keepdims=True)
        truths = forest.total((in_cells.of(forest) @ areas)[:, rules] * values[:, labels])
        logs, informed = prior.judge(truths, claimed, owners, problem.confidences[:experts])
        evidence = log_beta(alphas) - log_beta(np.full(len(classes), JEFFREYS))
        weights = means.weigh(logs + forest.total(evidence))
        means.add("trusts", weights @ informed)
        means.add("estimates", in_shown.of(forest).T @ (weights[forest.tree_of, None] * values))

    backing = np.concatenate([means["trusts"], problem.confidences[experts:]])
    sure = cell_confidences(covering(shown, len(backing)), backing)
    return Reconciled(means["trusts"], means["estimates"], sure, means.effective_draws)
