"""Which attributes are context: those that say little alone, but change what others say."""

from collections.abc import Sequence

from metasift.metanet.network.information import (
    chance_information,
    conditional_information,
    significant_information,
)
from metasift.metanet.network.variables import Sample

NEGLIGIBLE = 0.01  # nats
SIGMAS = 4.5  # many pairs are tested, so each must be far beyond chance
OUTWEIGHS = 3.0


def find_context(sample: Sample, target: int, candidates: Sequence[int]) -> list[int]:
    """Z is context if `I(Z; Y)` is negligible while `I(Z; Y | X)` is large for a predictor X.

    Of two attributes that only matter together, the one that changes more others is the context.
    """

    def beyond_chance(column: int, *given: int) -> float:
        information, freedom = conditional_information(sample, column, target, given)
        if information < significant_information(freedom, sample.rows, SIGMAS):
            return 0.0
        return information - chance_information(freedom, sample.rows)

    alone = {column: beyond_chance(column) for column in candidates}
    changed = {
        column: {
            other: together
            for other in candidates
            if other != column and (together := beyond_chance(column, other)) > OUTWEIGHS * nats
        }
        for column, nats in alone.items()
        if nats < NEGLIGIBLE
    }

    def rank(column: int) -> tuple[object, ...]:
        variable = sample.variables[column]
        return -len(changed[column]), bool(variable.cuts), len(variable.states), variable.name

    context: list[int] = []
    predictors: set[int] = set()
    for column in sorted(changed, key=rank):
        witnesses = [other for other in changed[column] if other not in context]
        if witnesses and column not in predictors:
            context.append(column)
            predictors.add(max(witnesses, key=changed[column].__getitem__))
    return context
