"""Preference profiles on two public tables of ratings."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from benchmarks.report import Table, main
from metasift.links.profiles.profiles import Profiles

FOLDS, FIRST_RATINGS = 5, 5
COUPON_CONTEXT = [
    *("destination", "passanger", "weather", "temperature", "time", "expiration"),
    *("toCoupon_GEQ15min", "toCoupon_GEQ25min", "direction_same"),
]


def tables(data: Path) -> dict[str, tuple[pd.DataFrame, list[str], list[str]]]:
    """Each table with the columns user, item, rating and liked; its context; its users' traits."""
    movies = pd.read_csv(data / "tables/depaul_movie.csv")
    movies = movies.rename(columns={"userid": "user", "itemid": "item"})
    coupons = pd.read_csv(data / "tables/vehicle_coupon.csv")
    traits = list(coupons.loc[:, "gender":"Restaurant20To50"].columns)
    coupons = coupons.rename(columns={"coupon": "item", "Y": "rating"})
    coupons["user"] = coupons.groupby(traits, dropna=False).ngroup()
    return {
        "depaul_movie": (
            movies.assign(liked=movies.rating > 3),
            ["Time", "Location", "Companion"],
            [],
        ),
        "vehicle_coupon": (coupons.assign(liked=coupons.rating > 0), COUPON_CONTEXT, traits),
    }


def scores(liked: np.ndarray, chances: np.ndarray) -> list[float]:
    """The area under the ROC curve, and the log loss."""
    likes, others = liked.sum(), (~liked).sum()
    area = (rankdata(chances)[liked].sum() - likes * (likes + 1) / 2) / (likes * others)
    return [area, -np.log(np.where(liked, chances, 1 - chances)).mean()]


def known_users(rows: pd.DataFrame, context: list[str], traits: list[str], folds: int) -> list:
    fold, chances = np.random.default_rng(0).integers(FOLDS, size=len(rows)), {}
    for held in range(folds):
        profiles = Profiles(rows[fold != held], context=context, traits=traits)
        for user, own in rows[(fold == held) & rows.item.isin(profiles.items)].groupby("user"):
            profile = profiles.of(user) if str(user) in profiles.users else profiles.newcomer()
            chances.update(zip(own.index, profile.chances(own), strict=True))
    return scores(rows.liked[list(chances)].to_numpy(), np.array(list(chances.values())))


def new_users(rows: pd.DataFrame, context: list[str], traits: list[str], folds: int) -> list:
    rows = rows.sample(frac=1, random_state=0)
    fold, liked, alone, borrowing = pd.factorize(rows.user)[0] % FOLDS, [], [], []
    for held in range(folds):
        profiles = Profiles(rows[fold != held], context=context, traits=traits)
        for _, own in rows[(fold == held) & rows.item.isin(profiles.items)].groupby("user"):
            first, rest = own[:FIRST_RATINGS], own[FIRST_RATINGS:]
            liked += [*rest.liked]
            alone += [*profiles.newcomer(first, borrow=False).chances(rest)]
            borrowing += [*profiles.newcomer(first, own.iloc[0][traits].to_dict()).chances(rest)]
    return [
        *scores(np.array(liked), np.array(alone)),
        *scores(np.array(liked), np.array(borrowing)),
    ]


def measure(data: Path, quick: bool) -> list[Table]:
    """Profiles with and without context, and new users with and without borrowing."""
    folds, known, new = 1 if quick else FOLDS, [], []
    for name, (rows, context, traits) in tables(data).items():
        without = known_users(rows, [], traits, folds)
        known.append([name, *without, *known_users(rows, context, traits, folds)])
        new.append([name, *new_users(rows, context, traits, folds)])
    return [
        Table(
            "Profiles: context",
            f"Predicting a liking (4 or 5 stars; a coupon accepted) on {folds} of {FOLDS} random "
            "folds of the ratings. Higher AUC and lower log loss are better. In vehicle_coupon, "
            "rows with the same answers about the person count as one user.",
            ["Table", "AUC, no context", "Log loss", "AUC, with context", "Log loss"],
            known,
        ),
        Table(
            "Profiles: new users",
            f"Users held out in {folds} of {FOLDS} folds give {FIRST_RATINGS} ratings; the rest "
            "are predicted. They borrow from users who rated alike and, in vehicle_coupon, "
            "from those with the same traits.",
            ["Table", "AUC, own ratings", "Log loss", "AUC, borrowing", "Log loss"],
            new,
        ),
    ]


if __name__ == "__main__":
    main(measure)
