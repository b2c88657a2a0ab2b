"""A radiation risk model whose measured factors are controlled by subjective ones.

Monitoring data form the predictive level. Trust in official advice selects how contamination turns
into a dose (a C link), and the habit of eating local food decides whether the milk matters at all
(an R link). The idea is Vitko's (2003); every number here is made up.

    python examples/risk_model.py [PICTURE.svg]
"""

import sys

from metasift.networks import Metanetwork, Node, Relevance, learn_metanetwork, save

LOW_HIGH = ("low", "high")
SUBJECTIVE = ["informed", "trust", "local food"]


def by_hand() -> Metanetwork:
    measured = [
        Node("soil", LOW_HIGH, [0.6, 0.4]),
        Node("milk", LOW_HIGH, [[0.85, 0.15], [0.25, 0.75]], ["soil"]),
        Node(
            "external dose",
            LOW_HIGH,
            [
                [[0.8, 0.2], [0.15, 0.85]],  # people who distrust the advice ignore closed areas
                [[0.95, 0.05], [0.7, 0.3]],
            ],
            ["trust", "soil"],
        ),
        Node("internal dose", LOW_HIGH, [[0.95, 0.05], [0.2, 0.8]], ["milk"]),
        Node(
            "risk",
            LOW_HIGH,
            [[[0.97, 0.03], [0.6, 0.4]], [[0.65, 0.35], [0.1, 0.9]]],
            ["external dose", "internal dose"],
        ),
    ]
    subjective = [
        Node("informed", ("no", "yes"), [0.5, 0.5]),
        Node("trust", LOW_HIGH, [[0.75, 0.25], [0.25, 0.75]], ["informed"]),
        Node("local food", ("no", "yes"), [[0.25, 0.75], [0.65, 0.35]], ["trust"]),
    ]
    return Metanetwork([measured, subjective], [Relevance("milk", by="local food")])


def from_survey(truth: Metanetwork) -> Metanetwork:
    """Learn the model back from a synthetic survey."""
    return learn_metanetwork(truth.sample(8000), context=SUBJECTIVE)


def main(picture: str | None = None) -> None:
    model = by_hand()
    learned = from_survey(model)
    groups = {
        "nothing known of the people": {},
        "uninformed": {"informed": "no"},
        "distrustful, local food": {"trust": "low", "local food": "yes"},
        "trusting, bought food": {"trust": "high", "local food": "no"},
    }
    print(f"{'P(high risk) on contaminated soil':36}by hand  learned")
    for name, group in groups.items():
        risks = [m.query("risk", {"soil": "high", **group})["high"] for m in (model, learned)]
        print(f"{name:36}{risks[0]:7.3f}  {risks[1]:7.3f}")
    doubt = model.query("trust", {"soil": "high", "external dose": "high"})["low"]
    print(f"Evidence also flows upward: P(low trust | high soil and dose) = {doubt:.3f}")
    if picture:
        save(model, picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
