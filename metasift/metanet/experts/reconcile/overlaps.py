"""Which statements repeat, overlap or contradict each other, and which can never fire."""

from typing import Literal, NamedTuple

import numpy as np

from metasift.metanet.experts.reconcile.iterative import TOLERANCE, disagreement
from metasift.metanet.experts.reconcile.problem import classes_with_other
from metasift.metanet.experts.reconcile.space import Space
from metasift.metanet.experts.statements import Rulebook, Statement, distinct, stated

Kind = Literal["never", "conflict", "copy", "overlap"]
KINDS: tuple[Kind, ...] = ("never", "conflict", "copy", "overlap")


class Finding(NamedTuple):
    kind: Kind
    statements: tuple[Statement, ...]
    shares: tuple[float, ...] = ()  # of each statement's region that lies in the other's


def findings(rulebook: Rulebook) -> list[Finding]:
    """The gravest first. Two statements conflict where both can fire and they differ widely."""
    statements, places = distinct(rulebook.statements)
    found = [
        Finding("copy", (statements[place], statement), (1.0, 1.0))
        for statement, place in zip(rulebook.statements, places, strict=True)
        if statement is not statements[place]
    ]
    conditions = [statement.condition for statement in statements]
    space = Space(conditions, rulebook.domains, open_ended=True, points=True)
    regions = list(map(space.region, conditions))
    shares = space.overlaps(regions)
    found += [Finding("never", (each,)) for at, each in enumerate(statements) if not shares[at, at]]
    table = stated(statements, classes_with_other(statements))
    apart = disagreement(table) > 2 * TOLERANCE
    for i, j in np.argwhere(np.triu(shares > 0, 1)).tolist():
        pair = (statements[i], statements[j])
        clash = apart[i, j] and all(statement.probabilities for statement in pair)
        both = (float(shares[i, j]), float(shares[j, i]))
        found.append(Finding("conflict" if clash else "overlap", pair, both))
    return sorted(found, key=lambda each: (KINDS.index(each.kind), -max(each.shares, default=0)))
