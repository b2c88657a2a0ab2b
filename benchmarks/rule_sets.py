"""Rules and synthetic experts for the benchmarks. The rules are model-written, not an expert's."""

import random

from metasift.metanet.experts.parser import parse_rulebook
from metasift.metanet.experts.statements import Rulebook

# Written from the data sets' descriptions, and not changed after measuring.
SENSIBLE = {
    "sms_spam": [
        ("free", "spam"),
        ("prize, won, winner", "spam"),
        ("claim", "spam"),
        ("txt, unsubscribe", "spam"),
        ("urgent", "spam"),
        ('"£"', "spam"),
        ("www, http", "spam"),
        ("ringtone, voucher, awarded, guaranteed", "spam"),
        ("lol, haha, sorry", "ham"),
        ("home, dinner, tonight", "ham"),
    ],
    "airline_sentiment": [
        ("thanks, thank", "positive"),
        ("great, awesome, amazing", "positive"),
        ("love, best, kudos", "positive"),
        ("delayed, delay, late", "negative"),
        ("cancelled, canceled", "negative"),
        ("worst, terrible, awful", "negative"),
        ("rude, ridiculous, unacceptable", "negative"),
        ('"on hold", hours, waiting', "negative"),
        ("lost, stuck", "negative"),
        ('"can i", "do you", "is there"', "neutral"),
    ],
}
WRONG = {
    "spam": "ham",
    "ham": "spam",
    "positive": "negative",
    "negative": "positive",
    "neutral": "positive",
}


def keyword_rules(stream: str, wrong: bool = False) -> str:
    """Ten rules; if `wrong`, the same conditions with other classes."""
    return "".join(
        f"IF text CONTAINS ANY ({words}) THEN {WRONG[label] if wrong else label} 0.9\n"
        for words, label in SENSIBLE[stream]
    )


def many_rules(records: list[dict], count: int, field: str) -> str:
    """Rules on words and phrases drawn from the texts, a third of them with an attribute too."""
    rng, lines = random.Random(0), {}
    while len(lines) < count:
        record = rng.choice(records)
        words = [
            word for word in record["text"].lower().split() if word.isalpha() and len(word) > 3
        ]
        if len(words) >= 3:
            word, *pair = words[(at := rng.randrange(len(words) - 2)) : at + 3]
            condition = f'text CONTAINS ANY ("{word}", "{" ".join(pair)}")'
            if len(lines) % 3 == 0:
                condition += f' AND {field} = "{record[field]}"'
            lines[condition] = f"IF {condition} THEN {record['label']} 0.8\n"
    return "".join(lines.values())


def synthetic_experts(seed: int, experts: int = 9) -> tuple[Rulebook, list[float]]:
    """Statements about x from 0 to 11, and the true P(yes) at each x: a random step function.

    Each gives the mean over an interval with noise of 0.05. Every third gives a random number.
    """
    rng = random.Random(seed)
    steps = sorted(rng.sample(range(1, 12), rng.randrange(1, 4)))
    levels = [rng.betavariate(0.5, 0.5) for _ in range(len(steps) + 1)]
    truth = [levels[sum(x >= step for step in steps)] for x in range(12)]
    lines = ["DEFINE x AS INTEGER FROM 0 TO 11"]
    for expert in range(experts):
        width = rng.randrange(2, 7)
        low = rng.randrange(13 - width)
        mean = sum(truth[low : low + width]) / width
        claim = rng.random() if expert % 3 == 2 else min(max(rng.gauss(mean, 0.05), 0), 1)
        lines.append(
            f"IF x BETWEEN {low} AND {low + width - 1} THEN yes {claim:.3f} CONFIDENCE 0.8"
        )
    return parse_rulebook("\n".join(lines)), truth
