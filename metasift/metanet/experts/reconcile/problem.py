"""What a reconciliation starts from, and what it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from metasift.errors import InputError
from metasift.messages.types import Message
from metasift.metanet.experts.conditions import Condition
from metasift.metanet.experts.mining.facts import cut_tests
from metasift.metanet.experts.mining.mine import leaf_statements
from metasift.metanet.experts.reconcile.regions import Cell
from metasift.metanet.experts.reconcile.space import Space
from metasift.metanet.experts.statements import (
    Rulebook,
    Statement,
    classes_of,
    distinct,
    respelled,
    stated,
)

OTHER = "(other)"
MIN_CONFIDENCE = 0.5

Floats = NDArray[np.float64]


def classes_with_other(
    statements: Sequence[Statement], sample: Sequence[Message] = ()
) -> list[str]:
    """The classes named, and one more if a statement leaves a share that none of them can take."""
    labels = (message.label for message in sample if message.label)
    classes = list(dict.fromkeys([*classes_of(statements), *labels]))
    named = (statement.probabilities for statement in statements)
    short = any(len(p) == len(classes) and sum(p.values()) < 1 - 1e-6 for p in named)
    return [*classes, OTHER] if short or len(classes) < 2 else classes


class Problem:
    """Statements about classes, an optional labelled sample, and the cells they make.

    `statements` are the experts' without copies, then those that the sample turns into.
    """

    def __init__(
        self,
        rulebook: Rulebook,
        sample: Sequence[Message] = (),
        given: Condition | None = None,
        aliases: Mapping[str, str] = {},
    ) -> None:
        for statement in rulebook.statements:
            if len(statement.probabilities) < len(statement.claims):
                raise InputError(
                    f"{statement.title}: an outcome is a condition, not a class; use `rules ask`"
                )
        self.sample = sample
        self.written = respelled(rulebook.statements, [row.label for row in sample if row.label])
        self.experts, self.places = distinct(self.written)
        self.statements = [*self.experts, *(leaf_statements(sample) if sample else [])]
        if not self.statements:
            raise InputError("nothing to reconcile: no statements, and no pattern in a sample")
        self.classes = classes_with_other(self.experts, sample)
        self.stated = stated(self.statements, self.classes)
        self.confidences = np.array([statement.confidence for statement in self.statements])
        conditions = [statement.condition for statement in self.statements]
        extra = [*cut_tests(conditions, sample), *([given] if given else [])]
        self.space = Space([*conditions, *extra], rulebook.domains, sample, aliases=aliases)
        self.regions = list(map(self.space.region, conditions))
        self.cells = self.space.cells(self.regions, self.space.region(given) if given else True)
        if self.cells == []:
            raise InputError("the given condition can never hold")


@dataclass(frozen=True)
class Reconciled:
    trusts: Floats  # per statement; the Bayesian algorithm has none for those from the sample
    estimates: Floats  # (cells, classes)
    confidences: Floats  # per cell: the chance that some statement about it is right
    effective_draws: float | None = None

    @property
    def abstains(self) -> NDArray[np.bool_]:
        return self.confidences < MIN_CONFIDENCE


def covering(cells: Sequence[Cell], regions: int) -> Floats:
    """(cells, regions): 1 where the cell lies inside the region."""
    return np.array([cell.inside for cell in cells], np.float64).reshape(len(cells), regions)


def cell_confidences(inside: Floats, trusts: Floats) -> Floats:
    """c = 1 - prod(1 - trust), over the statements that cover each cell."""
    return np.asarray(1 - np.prod(1 - inside * trusts, axis=1))
