"""Small synthetic streams with a known answer."""

import random

TOPICS = {
    "billing": "invoice refund charge card payment receipt price overcharged",
    "outage": "server down timeout error crash unreachable latency offline",
    "account": "password login locked email profile reset username signup",
}
FILLER = "please hello the my is today again help we it not our thanks urgent since team"


def tickets(count, seed=0, noise=0.0, prefix="m", relabel=None):
    """Labelled records. `relabel` maps a topic to the label it gets instead of its own name."""
    rng = random.Random(seed)
    records = []
    for number in range(count):
        topic = rng.choice(list(TOPICS))
        words = rng.sample(TOPICS[topic].split(), 2) + rng.sample(FILLER.split(), 5)
        rng.shuffle(words)
        label = rng.choice(list(TOPICS)) if rng.random() < noise else topic
        record = {"id": f"{prefix}{number}", "text": " ".join(words)}
        record |= {"tenant": rng.choice("abc"), "label": (relabel or {}).get(label, label)}
        records.append(record)
    return records


def unlabelled(record):
    return {name: value for name, value in record.items() if name != "label"}


def feedback(record):
    return {"id": record["id"], "label": record["label"]}


def with_late_labels(records, delay=20, every=1):
    events = []
    for number, record in enumerate(records):
        events.append(unlabelled(record))
        if number >= delay and number % every == 0:
            events.append(feedback(records[number - delay]))
    return events
