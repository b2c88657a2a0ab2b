"""A batch is taken in columns, and must come to the same as its events one at a time."""

import random

import pytest

from metasift import Sifter
from metasift.engine import agenda
from metasift.messages.types import Decision, Feedback, Message, Precedent, Rejected

TEXTS = {"billing": "refund my order", "outage": "the server is down", "Billing": "charged twice"}
TABLES = [
    "SELECT seq, id, ts, text, attributes, label, confidence, route, review, candidates, trace"
    " FROM decisions",
    "SELECT seq, decision, label, previous, foresight, taught FROM labels",
    "SELECT id, label FROM waiting_labels ORDER BY id",
    "SELECT reason FROM dead_letters",
]


def jumble(seed):
    """Every kind of event, on ids that come again, early, late or not at all."""
    rng, events = random.Random(seed), []
    for number in range(700):
        key = number if rng.random() < 0.6 else number + rng.randint(-40, 10)
        truth = list(TEXTS)[key % 3]
        attributes = {"desk": key % 4} if key % 5 else {}
        message = Message(f"m{key}", f"{TEXTS[truth]} {key % 50}", attributes, key % 2 or None)
        label = rng.choice([truth, truth, "outage", None])
        labelled = Message(message.id, message.text, attributes, message.ts, label)
        kinds = {
            8: message,
            5: Feedback(f"m{key - rng.randint(0, 9)}", label),
            2: labelled,
            1: Precedent(labelled),
            0.6: Message("", message.text),
            0.5: Message(message.id, "something else"),
            0.4: Rejected("broken", b"{"),
        }
        events += rng.choices(list(kinds.values()), list(kinds))
        if number % 250 == 249:  # teaching, class by class
            events += [
                Message(f"t{number}{k}{n}", t, label=k)
                for k, t in TEXTS.items()
                for n in "abcdefghijklmnopqrst"
            ]
    return events


def played(batches):
    with Sifter(min_confidence=0.7, review_budget=0.1) as sifter:
        outcomes = [outcome for batch in batches for outcome in sifter.process(batch)]
        return outcomes, [sifter.store.execute(query).fetchall() for query in TABLES]


@pytest.mark.parametrize("seed", range(4))
def test_any_batch_comes_to_the_same_as_its_events_one_at_a_time(seed, monkeypatch):
    events = jumble(seed)
    singly = played([event] for event in events)
    assert played([events]) == singly
    monkeypatch.setattr(agenda, "LONGEST", 7)
    assert played(events[start : start + 97] for start in range(0, len(events), 97)) == singly


def test_screening_gives_the_decisions_and_refusals_among_the_outcomes():
    outcomes, _ = played([jumble(0)])
    with Sifter(min_confidence=0.7, review_budget=0.1) as sifter:
        decisions, refusals = sifter.screen(jumble(0))
    assert decisions == [outcome for outcome in outcomes if type(outcome) is Decision]
    assert refusals == [outcome for outcome in outcomes if type(outcome) is Rejected]
