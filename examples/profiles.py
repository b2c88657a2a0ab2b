"""Preference profiles from synthetic film ratings: python examples/profiles.py"""

import numpy as np
import pandas as pd

from metasift.links.profiles.profiles import Profiles

FILMS = ["cartoon", "drama", "horror", "romance", "thriller", "western"]
TASTES = [{"horror", "thriller", "western"}, {"drama", "romance"}]


def synthetic_ratings(users: int = 60, each: int = 40) -> pd.DataFrame:
    """Two tastes. With the family, mostly at weekends, everyone wants cartoons and no horror."""
    random, rows = np.random.default_rng(0), []
    for user in np.repeat(range(users), each):
        film, day = random.choice(FILMS), random.choice(["weekday", "weekend"])
        company = "family" if random.random() < (0.8 if day == "weekend" else 0.1) else "alone"
        liked = film in TASTES[user % 2]
        if company == "family" and film in ("cartoon", "horror"):
            liked = film == "cartoon"
        rating = np.clip(round(random.normal(4.5 if liked else 2, 0.9)), 1, 5)
        rows.append((f"u{user}", film, rating, company, day))
    return pd.DataFrame(rows, columns=["user", "item", "rating", "company", "day"])


if __name__ == "__main__":
    # Three levels: the day governs the company, and both select the table of likings.
    profiles = Profiles(synthetic_ratings(), context=[["company"], ["day"]])
    first = profiles.of("u0")
    print(first.metanetwork)
    for situation in {"company": "alone"}, {"company": "family"}, {"day": "weekend"}:
        print(situation, first.rank(situation).head(3).round(2).to_dict())
    for other in "u2", "u1":
        print(f"distance from u0 to {other}: {first.distance(profiles.of(other)):.2f}")

    ratings = pd.DataFrame({"item": ["drama", "horror"], "rating": [5, 1]})
    newcomer = profiles.newcomer(ratings.assign(company="alone", day="weekday"))
    print("newcomer", newcomer.rank({"company": "alone"}).head(3).round(2).to_dict())
