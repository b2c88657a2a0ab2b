"""What a rules file holds: statements, and the domains of the fields they speak of."""

from collections.abc import Hashable, Sequence
from typing import TypeAlias

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from metasift.metanet.experts.conditions import Condition, canonical

DEFAULT_PROBABILITY = 0.9
DEFAULT_CONFIDENCE = 0.8


class Claim(msgspec.Struct, frozen=True):
    """One outcome of a statement: a class, or a condition on any fields, and its probability."""

    target: str | Condition
    probability: float


class Statement(msgspec.Struct, frozen=True):
    """IF `condition` THEN `claims`, held with `confidence`."""

    condition: Condition
    claims: tuple[Claim, ...]
    confidence: float = DEFAULT_CONFIDENCE
    name: str | None = None
    line: int = 0

    @property
    def title(self) -> str:
        return self.name or f"line {self.line}"

    @property
    def probabilities(self) -> dict[str, float]:
        """The stated probability of each class that it names."""
        return {c.target: c.probability for c in self.claims if isinstance(c.target, str)}

    @property
    def meaning(self) -> Hashable:
        """Equal for copies of a statement, whatever their name, line and confidence."""
        claims = frozenset(
            (c.target if isinstance(c.target, str) else canonical(c.target), c.probability)
            for c in self.claims
        )
        return canonical(self.condition), claims


class Interval(msgspec.Struct, frozen=True):
    """The domain of a real or integer field."""

    low: float
    high: float
    whole: bool


class Values(msgspec.Struct, frozen=True):
    """The domain of a nominal or ordinal field."""

    values: tuple[str, ...]
    ordered: bool


Domain: TypeAlias = Interval | Values


class Rulebook(msgspec.Struct, frozen=True):
    statements: list[Statement]
    domains: dict[str, Domain] = {}  # by folded field name


def classes_of(statements: Sequence[Statement]) -> list[str]:
    """The classes that the statements name, in order of first mention."""
    return list(dict.fromkeys(label for each in statements for label in each.probabilities))


def respelled(statements: Sequence[Statement], classes: Sequence[str]) -> list[Statement]:
    """The statements, with any class that differs from a known one only in case spelled like it."""
    known = {label.casefold(): label for label in classes}

    def respell(claim: Claim) -> Claim:
        if not isinstance(claim.target, str):
            return claim
        return Claim(known.get(claim.target.casefold(), claim.target), claim.probability)

    return [replace(each, claims=tuple(map(respell, each.claims))) for each in statements]


def distinct(statements: Sequence[Statement]) -> tuple[list[Statement], list[int]]:
    """The most confident of each set of copies, and which of those stands for each statement."""
    meanings = [statement.meaning for statement in statements]
    chosen: dict[Hashable, Statement] = {}
    for meaning, statement in zip(meanings, statements, strict=True):
        if meaning not in chosen or statement.confidence > chosen[meaning].confidence:
            chosen[meaning] = statement
    places = {meaning: place for place, meaning in enumerate(chosen)}
    return list(chosen.values()), [places[meaning] for meaning in meanings]


def stated(statements: Sequence[Statement], classes: Sequence[str]) -> NDArray[np.float64]:
    """Each statement's distribution over the classes. Those it does not name share the rest."""
    places = {label: place for place, label in enumerate(classes)}
    table = np.empty((len(statements), len(classes)))
    for row, statement in zip(table, statements, strict=True):
        named = {places[c]: p for c, p in statement.probabilities.items() if c in places}
        rest, others = max(1 - sum(named.values()), 0), len(classes) - len(named)
        row[:] = rest / (others or len(classes))
        row[list(named)] = np.array(list(named.values())) + (0 if others else row[0])
    return table
