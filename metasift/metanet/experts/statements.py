"""What a rules file holds: statements, and the domains of the fields they speak of."""

from typing import TypeAlias

import msgspec

from metasift.metanet.experts.conditions import Condition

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


def classes_of(statements: list[Statement]) -> list[str]:
    """The classes that the statements name, in order of first mention."""
    return list(dict.fromkeys(label for each in statements for label in each.probabilities))
