"""Statements with no target fixed in advance: the tree prior on the joint distribution."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.special import gammaln

from metasift.config.fields import Fields
from metasift.errors import InputError
from metasift.messages.types import Message
from metasift.metanet.experts.conditions import Condition, OneOf, Test, fold, key, tests_of
from metasift.metanet.experts.matcher import aliases_of
from metasift.metanet.experts.mining.facts import cut_tests
from metasift.metanet.experts.reconcile import prior
from metasift.metanet.experts.reconcile.prior import DRAWS, JEFFREYS, Coverage
from metasift.metanet.experts.reconcile.problem import Floats, covering
from metasift.metanet.experts.reconcile.space import Space
from metasift.metanet.experts.statements import Rulebook, Values, distinct
from metasift.metanet.experts.writer import write_condition


class Question(NamedTuple):
    """P(target | given)."""

    target: Condition
    given: Condition | None


class Answers(NamedTuple):
    probabilities: Floats  # per question
    trusts: Floats  # per statement of the rulebook
    effective_draws: float


def as_condition(target: str | Condition, label_field: str) -> Condition:
    return OneOf(label_field, (target,)) if isinstance(target, str) else target


def answer(
    rulebook: Rulebook,
    questions: Sequence[Question],
    sample: Sequence[Message],
    fields: Fields,
    leaves: int | None = None,
    draws: int = DRAWS,
    seed: int = 0,
) -> Answers:
    """Each leaf has a Dirichlet mass, spread evenly. The class is a field like any other."""
    label_field = fields.label
    statements, places = distinct(rulebook.statements)
    claims = [(rule, claim) for rule, each in enumerate(statements) for claim in each.claims]
    asked = [
        *(
            Question(as_condition(c.target, label_field), statements[r].condition)
            for r, c in claims
        ),
        *questions,
    ]
    conditions = list(dict.fromkeys(part for question in asked for part in question if part))
    sample = [
        replace(row, attributes={**row.attributes, label_field: row.label}) if row.label else row
        for row in sample
    ]
    domains = {**_classes(conditions, label_field, sample), **rulebook.domains}
    space = Space(
        [*conditions, *cut_tests(conditions, sample)],
        domains,
        sample,
        open_ended=True,
        aliases=aliases_of(fields),
    )
    cells = prior.required(space.cells(list(map(space.region, conditions))))
    volumes = np.array([space.volume(cell.box) for cell in cells])
    inside = dict(zip(conditions, covering(cells, len(conditions)).T, strict=True))
    givens = np.array([inside[q.given] * volumes if q.given else volumes for q in asked]).T
    boths = givens * np.array([inside[question.target] for question in asked]).T
    for question, size in zip(asked, givens.sum(axis=0), strict=True):
        if question.given and not size:
            raise InputError(f"this can never hold: {write_condition(question.given)!r}")

    stated = len(claims)
    claimed = np.array([claim.probability for _, claim in claims])
    owners = np.eye(len(statements))[[rule for rule, _ in claims]]
    confidences = np.array([statement.confidence for statement in statements])
    coverage = Coverage(space, [cell.box for cell in cells])
    tally = prior.Tally(space, space.locate(sample), [0] * len(sample), 1)
    means, rng = prior.WeightedMeans(), np.random.default_rng(seed)
    for forest in prior.forests(space, leaves or min(2 * stated + 4, 24), draws, seed):
        counts, sizes = tally.of(forest)[:, 0], np.array(list(map(space.volume, forest.leaves)))
        masses = rng.gamma(JEFFREYS + counts)
        masses /= forest.total(masses)[forest.tree_of]
        densities = forest.total(coverage.of(forest) * (masses / sizes)[:, None])
        both, given = densities @ boths, densities @ givens
        truths = both[:, :stated] / np.maximum(given[:, :stated], 1e-300)
        logs, informed = prior.judge(truths, claimed, owners, confidences)
        # The sample's Dirichlet-multinomial likelihood, over the room its rows had in their leaves.
        fits = gammaln(JEFFREYS + counts) - gammaln(JEFFREYS) - counts * np.log(sizes)
        alpha = forest.total(np.full(len(counts), JEFFREYS))
        logs += forest.total(fits) + gammaln(alpha) - gammaln(alpha + forest.total(counts))
        weights = means.weigh(logs)
        for name, values in (("both", both), ("given", given), ("trusts", informed)):
            means.add(name, weights @ values)
    probabilities = (means["both"] / means["given"])[stated:]
    return Answers(probabilities, means["trusts"][places], means.effective_draws)


def _classes(
    conditions: Sequence[Condition], label_field: str, sample: Sequence[Message]
) -> dict[str, Values]:
    """Two or more named classes are taken to be all there are."""
    tests: list[Test] = [test for condition in conditions for test in tests_of(condition)]
    tests = [test for test in tests if fold(test.field) == fold(label_field)]
    if not tests or not all(isinstance(test, OneOf) for test in tests):
        return {}
    named = [value for test in tests if isinstance(test, OneOf) for value in test.values]
    classes = {key(name): name for name in [*named, *(row.label for row in sample if row.label)]}
    return {fold(label_field): Values(tuple(classes.values()), False)} if len(classes) > 1 else {}
