"""Credit scoring on synthetic clients: the two types of error, and what they cost.

A type I error approves a client who then defaults, and the loan is lost. A type II error rejects
a sound client, and the interest is forgone. Both are given as shares of all clients. The
attributes follow Terentyev (2009), without sex.

    python examples/credit_scoring.py
"""

import numpy as np
import pandas as pd

from metasift.networks import Discretiser, Network, Search, learn_network

LOSS, INCOME = 5.0, 1.0  # the costs of one type I and one type II error


def clients(count: int, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    age = random.integers(20, 66, count)
    married = random.random(count) < np.clip((age - 15) / 35, 0, 0.8)
    educated = random.random(count) < 0.4
    steady = random.random(count) < np.where(educated, 0.85, 0.55)
    guarantor = random.random(count) < 0.35
    spouse_works = married & (random.random(count) < 0.65)
    amount = random.lognormal(8.3, 0.6, count).round(-1)
    risk = -1.6 + 2.4 * (amount > 6000) + 2.0 * ~steady - 2.2 * guarantor - 1.3 * spouse_works
    return pd.DataFrame(
        {
            "age": age,
            "married": np.where(married, "yes", "no"),
            "children": random.binomial(3, np.where(married, 0.45, 0.1)),
            "spouse": np.select([spouse_works, married], ["employed", "at home"], "none"),
            "education": np.where(educated, "higher", "secondary"),
            "employment": np.where(steady, "permanent", "casual"),
            "guarantor": np.where(guarantor, "yes", "no"),
            "amount": amount,
            "outcome": np.where(random.logistic(size=count) < risk, "default", "repaid"),
        }
    )


def learn(history: pd.DataFrame) -> Network:
    # The lender knows that the outcome causes nothing on the application form.
    search = Search(forbid=[("outcome", column) for column in history if column != "outcome"])
    return learn_network(history, search, Discretiser(cuts={"amount": [3000, 6000]}))


def errors(approved: pd.Series, outcome: pd.Series) -> dict[str, float]:
    first = (approved & (outcome == "default")).mean()
    second = (~approved & (outcome == "repaid")).mean()
    return {"type I": first, "type II": second, "cost": LOSS * first + INCOME * second}


def policies(network: Network, new: pd.DataFrame) -> pd.DataFrame:
    risk = network.posteriors("outcome", new)["default"]
    approvals = {
        "approve all": risk <= 1,
        "fewest errors": risk < 0.5,
        "least cost": risk < INCOME / (INCOME + LOSS),
    }
    return pd.DataFrame({name: errors(a, new["outcome"]) for name, a in approvals.items()}).T


def main() -> None:
    network = learn(clients(3347, seed=0))
    print("The outcome depends on:", ", ".join(network.graph["outcome"]))
    print(policies(network, clients(5000, seed=1)).round(3))
    applicant = {"amount": 8000, "employment": "casual"}
    for known in applicant, {**applicant, "guarantor": "yes"}:
        print(f"P(default | {known}) = {network.query('outcome', known)['default']:.2f}")


if __name__ == "__main__":
    main()
