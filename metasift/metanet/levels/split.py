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

    Of two attributes that only matter together, the one that says less alone is the context.
    """

    def beyond_chance(column: int, *given: int) -> float:
        information, freedom = conditional_information(sample, column, target, given)
        if information < significant_information(freedom, sample.rows, SIGMAS):
            return 0.0
        return information - chance_information(freedom, sample.rows)

    alone = {column: beyond_chance(column) for column in candidates}
    context: list[int] = []
    predictors: set[int] = set()
    for column in sorted(candidates, key=lambda c: (alone[c], sample.sizes[c], sample.names[c])):
        others = [other for other in candidates if other != column and other not in context]
        if alone[column] < NEGLIGIBLE and column not in predictors and others:
            together, witness = max((beyond_chance(column, other), other) for other in others)
            if together > OUTWEIGHS * alone[column]:
                context.append(column)
                predictors.add(witness)
    return context
