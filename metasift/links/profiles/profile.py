"""One user's preferences, as a metanetwork."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from metasift.errors import InputError
from metasift.links.profiles.effects import Ints, chance
from metasift.metanet.levels.model import Metanetwork
from metasift.metanet.network.node import Node
from metasift.metanet.network.variables import Floats, Variable, check_size, state_name, unknown

LIKED = "liked"
UNSTATED = "(unstated)"


def state_names(column: "pd.Series[Any]") -> list[str]:
    """An empty cell is a state of its own: people rate differently when they name no situation."""
    return [UNSTATED if pd.isna(value) else state_name(value) for value in column.tolist()]


def codes_of(variable: Variable, column: "pd.Series[Any]") -> Ints:
    numbers = {state: number for number, state in enumerate(variable.states)}
    try:
        return np.array([numbers[name] for name in state_names(column)], np.int64)
    except KeyError as error:
        raise unknown(f"{variable.name} called", error.args[0], variable.states) from None


@dataclass(frozen=True, eq=False)
class Domain:
    """The items and situations that a set of profiles share."""

    item: Variable
    context: Sequence[Variable]
    levels: Sequence[Sequence[str]]  # the context's names, from the lowest level up
    situations: Ints  # those that occur: a row each, with a state for each context variable
    shares: Floats  # how often each occurs


@dataclass(frozen=True, eq=False)
class Profile:
    """The log-odds of liking an item are `base[item] + sum of shifts[c][state of c, item]`."""

    domain: Domain
    base: Floats
    shifts: Sequence[Floats]
    habits: Sequence[Node]  # how often the user is in each situation

    @cached_property
    def metanetwork(self) -> Metanetwork:
        """Item -> liked on the first level, whose table the situation selects from above."""
        item, context = self.domain.item, self.domain.context
        names = [*(variable.name for variable in context), item.name]
        check_size(2 * len(self.base) * math.prod(map(len, self.shifts)), names)
        log_odds = self.base
        for shift in self.shifts:
            log_odds = log_odds[..., None, :] + shift
        table = np.stack([chance(-log_odds), chance(log_odds)], axis=-1)
        offered = Node.of(item, np.full(len(self.base), 1 / len(self.base)))
        habits = {node.name: node for node in self.habits}
        upper = [[habits[name] for name in level] for level in self.domain.levels]
        return Metanetwork([[offered, Node(LIKED, ["no", "yes"], table, names)], *upper])

    def rank(self, situation: Mapping[str, object] | None = None) -> "pd.Series[float]":
        """Every item with its chance of being liked, the best first.

        What the situation leaves open is inferred from the levels above and the user's habits.
        """
        item, given = self.domain.item, dict(situation or {})
        known = [variable.name for variable in self.domain.context]
        for name in given.keys() - set(known):
            raise unknown("part of the situation called", name, known)
        self.metanetwork.query(LIKED, given)  # names a state that does not exist
        questions = pd.DataFrame({item.name: item.states, **given})
        chances = self.metanetwork.posteriors(LIKED, questions)["yes"].to_numpy()
        return pd.Series(chances, item.states, name=LIKED).sort_values(
            ascending=False, kind="stable"
        )

    def chances(self, rows: pd.DataFrame) -> Floats:
        """The chance of a liking for each row's item in that row's situation."""
        domain = self.domain
        items = codes_of(domain.item, rows[domain.item.name])
        shifts = zip(domain.context, self.shifts, strict=True)
        moves = (shift[codes_of(v, rows[v.name]), items] for v, shift in shifts)
        return chance(sum(moves, self.base[items]))

    def distance(self, other: "Profile") -> float:
        """The Hellinger distance between the two predictions, from 0 to 1.

        It is averaged over the items, and over the situations by how often they occur.
        """
        if other.domain is not self.domain:
            raise InputError("only profiles from the same Profiles can be compared")
        gaps = np.sqrt(self._predictions()) - np.sqrt(other._predictions())
        return float(self.domain.shares @ np.sqrt((gaps**2).sum(axis=0) / 2).mean(axis=1))

    def _predictions(self) -> Floats:
        """Shaped (no or yes, situation, item)."""
        situations = self.domain.situations
        moves = (shift[states] for shift, states in zip(self.shifts, situations.T, strict=True))
        log_odds = sum(moves, np.tile(self.base, (len(situations), 1)))
        return np.stack([chance(-log_odds), chance(log_odds)])
