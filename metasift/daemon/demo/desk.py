"""A seeded, synthetic stream of support tickets.

The right queue for a ticket depends on its topic, on its tenant (a context), and on whether an
incident is going on (a regime, which no field of the ticket gives away).
"""

import heapq
import itertools
import random
from collections.abc import Iterable, Iterator
from typing import Any

Record = dict[str, Any]

CALM_TICKETS = 3000
INCIDENT_TICKETS = 2000
MISLABELLED = 0.02

TENANTS = {"bank": 3, "shop": 4, "airline": 2, "telecom": 2}
CHANNELS = {"email": 5, "chat": 3, "web": 2}
# topic: (weight, usual label, phrasings)
TOPICS = {
    "invoice": (5, "billing", (
        "the invoice for {month} shows the wrong amount",
        "please send a copy of invoice {number}",
        "why did my monthly fee go up in {month}",
        "I need a receipt with our tax number on it",
    )),
    "refund": (4, "billing", (
        "I would like a refund for order {number}",
        "I was charged twice and want my money back",
        "the refund promised in {month} has not arrived",
    )),
    "payment": (5, "billing", (
        "my card was declined at checkout",
        "the payment failed with code {number}",
        "I cannot pay from my {device}, the payment page keeps spinning",
    )),
    "login": (5, "account", (
        "I cannot log in on my {device}",
        "the sign-in code never arrives",
        "my password is rejected although I just reset it",
    )),
    "profile": (3, "account", (
        "how do I change the email address on my profile",
        "please close my account at the end of {month}",
        "I want to add a colleague to our account",
    )),
    "stranger": (2, "account", (
        "there is activity on my account that I do not recognise",
        "someone else seems to have used my details in {month}",
    )),
    "slow": (4, "technical", (
        "the app is very slow on my {device}",
        "pages time out when I open my history",
        "everything takes a minute to load today",
    )),
    "bug": (4, "technical", (
        "the export button does nothing on my {device}",
        "the app crashes when I attach a photo",
        "dates are shown in the wrong order since the {month} update",
    )),
    "lost": (4, "delivery", (
        "item {number} is lost, nobody can tell me where it is",
        "tracking for {number} has not moved for a week",
        "what you sent in {month} never reached me",
    )),
    "outage": (1, "urgent", (
        "nothing works for our whole team, we are losing customers",
        "the service is completely down for all our staff",
    )),
    "offer": (3, "spam", (
        "boost your search ranking with our proven backlinks",
        "you have won a prize, claim voucher {number} now",
        "cheap followers and reviews, reply for our price list",
    )),
}  # fmt: skip
BY_TENANT = {
    ("bank", "stranger"): "urgent",
    ("bank", "lost"): "account",
    ("airline", "refund"): "delivery",
    ("telecom", "login"): "technical",
}
IN_INCIDENT = {"payment": "urgent", "login": "urgent", "slow": "urgent", "refund": "account"}
OPENINGS = ("", "", "Hello,", "Hi team,", "Good morning,", "Sorry to bother you, but", "Once more:")
CLOSINGS = ("", "", "Thanks.", "Can you help?", "Please advise.", "It is annoying.", "Regards.")
MONTHS = ("January", "March", "April", "June", "August", "October", "December")
DEVICES = ("phone", "tablet", "laptop", "work computer")
LABELS = sorted({label for _, label, _ in TOPICS.values()})

RULES = """\
IF text CONTAINS "backlinks" OR text CONTAINS "voucher" THEN spam 0.95 CONFIDENCE 0.9
IF tenant IN (bank) AND text CONTAINS "recognise" THEN urgent 0.9 CONFIDENCE 0.8
IF text CONTAINS "invoice" THEN billing 0.9 CONFIDENCE 0.8
# This one is wrong, and loses its trust as labels arrive.
IF priority >= 4 AND channel IN (chat) THEN urgent 0.8 CONFIDENCE 0.6
"""


def in_incident(position: int) -> bool:
    """Calm spells and incidents take turns for ever, starting calm."""
    return position % (CALM_TICKETS + INCIDENT_TICKETS) >= CALM_TICKETS


def tickets(seed: int = 0) -> Iterator[Record]:
    """An endless stream of messages, each with its `label`."""
    chance = random.Random(seed)

    def pick(weights: dict[str, int]) -> str:
        return chance.choices(list(weights), list(weights.values()))[0]

    topics = {topic: weight for topic, (weight, _, _) in TOPICS.items()}
    for position in itertools.count():
        topic, tenant = pick(topics), pick(TENANTS)
        _, label, phrasings = TOPICS[topic]
        label = BY_TENANT.get((tenant, topic), label)
        if in_incident(position):
            label = IN_INCIDENT.get(topic, label)
        if chance.random() < MISLABELLED:
            label = chance.choice(LABELS)
        complaint = chance.choice(phrasings).format(
            month=chance.choice(MONTHS),
            device=chance.choice(DEVICES),
            number=chance.randrange(10_000, 100_000),
        )
        yield {
            "id": f"ticket-{position + 1}",
            "text": f"{chance.choice(OPENINGS)} {complaint}. {chance.choice(CLOSINGS)}".strip(),
            "tenant": tenant,
            "channel": pick(CHANNELS),
            "priority": chance.randint(1, 4),
            "label": label,
        }


def with_late_labels(
    labelled: Iterable[Record], seed: int = 0, share: float = 0.6, delay: range = range(20, 300)
) -> Iterator[Record]:
    """The messages without their labels, and for `share` of them feedback some messages later."""
    chance = random.Random(f"labels {seed}")
    due: list[tuple[int, str, str]] = []
    for position, ticket in enumerate(labelled):
        while due and due[0][0] <= position:
            _, ticket_id, label = heapq.heappop(due)
            yield {"id": ticket_id, "label": label}
        yield {name: value for name, value in ticket.items() if name != "label"}
        if chance.random() < share:
            heapq.heappush(due, (position + chance.choice(delay), ticket["id"], ticket["label"]))


def support_desk(messages: int | None = None, seed: int = 0) -> Iterator[Record]:
    """That many messages (None: no end), with late feedback between them."""
    return with_late_labels(itertools.islice(tickets(seed), messages), seed)
