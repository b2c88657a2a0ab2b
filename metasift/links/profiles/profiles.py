"""The profiles of all users, learned together so that each can borrow from the others."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from metasift.errors import InputError
from metasift.links.profiles.effects import Ints, chance, fit_effects
from metasift.links.profiles.profile import LIKED, Domain, Profile, codes_of, state_names
from metasift.metanet.network.node import Node, estimate
from metasift.metanet.network.variables import (
    MISSING,
    Floats,
    Variable,
    as_number,
    check_size,
    state_name,
    unknown,
)

Columns = tuple[str, ...]

HABIT_STRENGTH = 10.0  # ratings that everyone's habits count for in a user's own


class Profiles:
    """Learns from a table with one rating a row.

    A rating above the middle of its scale is a liking. `context` names the columns of the
    situation, or gives a list of them for each level, the lowest first. `traits` are columns that
    describe the user. A profile starts from what everyone likes, adds what users with the same
    traits like, then what users who rated alike do, and last the user's own ratings.
    """

    def __init__(
        self,
        ratings: pd.DataFrame,
        user: str = "user",
        item: str = "item",
        rating: str = "rating",
        context: Sequence[str] | Sequence[Sequence[str]] = (),
        traits: Sequence[str] = (),
    ) -> None:
        flat = [name for name in context if isinstance(name, str)]
        levels = [x for x in (flat, *(list(c) for c in context if not isinstance(c, str))) if x]
        self._user, self._item, self._rating = user, item, rating
        self._context, self._traits = list(chain(*levels)), list(traits)
        named = [user, item, *self._context, *traits]
        if len({*named, rating}) <= len(named) or LIKED in (item, *self._context):
            raise InputError(f"a column may play one part only, and only the rating be {LIKED!r}")
        self._rows = rows = self._checked(ratings, named).dropna(subset=[user, item, rating])
        if rows[rating].nunique() < 2:
            raise InputError(f"the column {rating!r} needs at least two different ratings")
        self._middle = (rows[rating].min() + rows[rating].max()) / 2
        self._variables = {
            name: Variable(name, (*dict.fromkeys(state_names(rows[name])),)) for name in named
        }
        self._domain = self._domain_of(levels)
        self._codes = self._encode(rows, named)
        self.users, self.items = self._variables[user].states, self._variables[item].states

        shared = [(name,) for name in named[1:]] + [(name, item) for name in named[2:]]
        self._lent: list[Columns] = [(), (item,), *((name,) for name in self._context)]
        self._own = [*self._lent, *((name, item) for name in self._context)]
        groupings = [(), *shared, *((user, *columns) for columns in self._lent)]
        groups = {columns: self._groups(self._codes, columns, len(rows)) for columns in groupings}
        for name in self._context:  # too many to hold for everyone, so only their spread is kept
            cells = np.column_stack([self._codes[each] for each in (user, name, item)])
            group = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
            groups[user, name, item] = group, int(group.max()) + 1
        effects, self._variances = fit_effects(self._liked(rows), np.zeros(len(rows)), groups)
        self._effects = {key: effects[key].reshape(self._shape(key)) for key in groupings}

    def of(self, user: object) -> Profile:
        name = state_name(user)
        if name not in self.users:
            raise unknown("user", name, self.users)
        number = self.users.index(name)
        rows = self._rows[self._codes[self._user] == number]
        return self._profile(rows, rows.iloc[-1][self._traits].to_dict(), True, number)

    def newcomer(
        self,
        ratings: pd.DataFrame | None = None,
        traits: Mapping[str, object] | None = None,
        *,
        borrow: bool = True,
    ) -> Profile:
        """The profile of a user who was not in the table, from a few ratings or none.

        Ratings of items that nobody else has rated say nothing about the others, and are skipped.
        """
        given = self._rows.iloc[:0] if ratings is None else ratings
        rows = self._checked(given, [self._item, *self._context]).dropna(subset=[self._rating])
        known = np.isin(state_names(rows[self._item]), self.items)
        return self._profile(rows[known], traits or {}, borrow, None)

    def similar(self, profile: Profile, count: int = 5) -> "pd.Series[float]":
        """The users nearest to a profile, with their distances."""
        distances = [profile.distance(self.of(user)) for user in self.users]
        return pd.Series(distances, self.users, name="distance").nsmallest(count)

    def _profile(
        self, rows: pd.DataFrame, traits: Mapping[str, object], borrow: bool, itself: int | None
    ) -> Profile:
        codes, liked = self._encode(rows, [self._item, *self._context]), self._liked(rows)
        parts = {
            key: self._effects.get(key, np.zeros(self._shape(key))).copy() for key in self._own
        }
        for name, value in traits.items():
            if name not in self._traits:
                raise unknown("trait", name, self._traits)
            if (state := self._variables[name].code(value)) != MISSING:
                parts[()] += self._effects[name,][state]
                parts[self._item,] += self._effects[name, self._item][state]
        if borrow and len(rows) and len(self.users) > 1:
            weights = self._likeness(codes, liked, _total(parts, codes), itself)
            for key in self._lent:
                parts[key] += np.tensordot(weights, self._effects[(self._user, *key)], 1)
        groups = {key: self._groups(codes, key, len(rows)) for key in self._own}
        variances = {key: self._variances[(self._user, *key)] for key in self._own}
        for key, effect in fit_effects(liked, _total(parts, codes), groups, variances)[0].items():
            parts[key] += effect.reshape(parts[key].shape)
        shifts = [parts[name,][:, None] + parts[name, self._item] for name in self._context]
        return Profile(self._domain, parts[()] + parts[self._item,], shifts, self._habits(codes))

    def _likeness(
        self, codes: Mapping[str, Ints], liked: Floats, offset: Floats, itself: int | None
    ) -> Floats:
        """A weight for each user: how well their taste explains these ratings, softened."""
        log_odds = np.tile(offset, (len(self.users), 1))
        for key in self._lent:
            effects = self._effects[(self._user, *key)].reshape(len(self.users), -1)
            log_odds += effects[:, self._groups(codes, key, len(liked))[0]]
        fit = np.log(chance(log_odds * (2 * liked - 1)) + 1e-9).sum(axis=1) / math.sqrt(len(liked))
        if itself is not None:
            fit[itself] = -np.inf
        weights: Floats = np.exp(fit - np.logaddexp.reduce(fit))
        return weights

    def _habits(self, codes: Mapping[str, Ints]) -> list[Node]:
        """Each level of the context depends on the next; a user's tables back off to everyone's."""
        levels, nodes = self._domain.levels, []
        for level, above in zip(levels, [*levels[1:], []], strict=False):
            for name in level:
                family = (*above, name)
                common = estimate(self._counts(self._codes, family), 1.0)
                table = estimate(self._counts(codes, family) + HABIT_STRENGTH * common, 0.0)
                nodes.append(Node.of(self._variables[name], table, above))
        return nodes

    def _domain_of(self, levels: Sequence[Sequence[str]]) -> Domain:
        context = [self._variables[name] for name in self._context]
        states = [codes_of(variable, self._rows[variable.name]) for variable in context]
        table = np.array(states, np.int64).reshape(len(context), len(self._rows)).T
        situations, counts = np.unique(table, axis=0, return_counts=True)
        item = self._variables[self._item]
        return Domain(item, context, levels, situations, counts / counts.sum())

    def _checked(self, rows: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        for name in (*names, self._rating):
            if name not in rows:
                raise unknown("column", name, list(map(str, rows.columns)))
        given = rows[self._rating]
        numbers = given.astype(object).map(as_number).astype(float)
        if len(odd := given[given.notna() & numbers.isna()]):
            raise InputError(f"the column {self._rating!r} must hold numbers, not '{odd.iloc[0]}'")
        checked = rows.copy()
        checked[self._rating] = numbers
        return checked

    def _liked(self, rows: pd.DataFrame) -> Floats:
        return np.asarray(rows[self._rating] > self._middle, np.float64)

    def _encode(self, rows: pd.DataFrame, names: Sequence[str]) -> dict[str, Ints]:
        return {name: codes_of(self._variables[name], rows[name]) for name in names}

    def _shape(self, columns: Columns) -> tuple[int, ...]:
        return tuple(len(self._variables[name].states) for name in columns)

    def _groups(self, codes: Mapping[str, Ints], columns: Columns, rows: int) -> tuple[Ints, int]:
        shape, group = self._shape(columns), np.zeros(rows, np.int64)
        check_size(math.prod(shape), columns)
        for name, size in zip(columns, shape, strict=True):
            group = group * size + codes[name]
        return group, math.prod(shape)

    def _counts(self, codes: Mapping[str, Ints], columns: Columns) -> Floats:
        group, size = self._groups(codes, columns, len(codes[self._item]))
        return np.bincount(group, minlength=size).reshape(self._shape(columns)).astype(np.float64)


def _total(parts: Mapping[Columns, Floats], codes: Mapping[str, Ints]) -> Floats:
    terms = (part[tuple(codes[name] for name in columns)] for columns, part in parts.items())
    return np.asarray(sum(terms))
