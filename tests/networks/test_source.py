"""The attribute source, on synthetic streams."""

import json
import math
import subprocess
import sys
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest

from metasift.messages.types import Message
from metasift.metanet.attributes.source import AttributeSource
from metasift.metanet.tape import DECIDE, LEARN, UNLEARN
from tests.tapes import make_tape

CLASSES = ["no", "yes"]
NETWORK, NUMBERS, LATELY, TRENDS, NEAREST = range(5)


def desk(count, seed=0):
    """The tenant flips what the channel means, and the amount matters only for the bank."""
    random = np.random.default_rng(seed)
    for number in range(count):
        bank, yes = random.random(2) < (0.68, 0.5)
        attributes = {
            "tenant": "bank" if bank else "shop",
            "region": "north" if bank == (random.random() < 0.95) else "south",
            "channel": ["web", "mail", "phone"][2 if random.random() < 0.1 else int(bank == yes)],
            "amount": random.normal(100 + 40 * (yes if bank else random.random() < 0.5), 10),
            "request": f"r{seed}-{number}",
        }
        yield Message(f"{seed}-{number}", "", attributes), CLASSES[int(yes)]


def points(count, rule, seed=0):
    for number, (x, y) in enumerate(np.random.default_rng(seed).uniform(-1, 1, (count, 2))):
        yield Message(f"{seed}-{number}", "", {"x": x, "y": y}), CLASSES[int(rule(x, y, number))]


def loads(count):
    """A wandering load, labelled by whether it is above its own recent mean."""
    random = np.random.default_rng(0)
    values = random.normal(0, 0.5, count).cumsum() + random.normal(0, 1, count)
    for number, value in enumerate(values):
        high = value > values[max(0, number - 20) : number + 1].mean()
        yield Message(str(number), "", {"load": value}), CLASSES[int(high)]


def script_of(stream, delay=0):
    pairs, script = list(stream), []
    for number, (message, _) in enumerate(pairs):
        script.append((DECIDE, message, None))
        if number >= delay:
            script.append((LEARN, *pairs[number - delay]))
    return script


class Player:
    def __init__(self, stream=(), classes=CLASSES, context=None):
        self.source, self.keys, self.classes = AttributeSource(context), {}, classes
        if script := script_of(stream):
            self.play(script)

    def play(self, script):
        """The scores of the DECIDE steps."""
        tape = make_tape(script, self.classes, self.keys)
        scores = self.source.run(tape)
        if scores is None:
            scores = np.zeros((len(tape.keys), len(self.source.columns), len(self.classes)))
        return scores[tape.rows[tape.ops == DECIDE]]

    def ask(self, **attributes):
        return self.play([(DECIDE, Message(f"q{len(self.keys)}", "", attributes), None)])[0]

    def explain(self, **attributes):
        script = [(DECIDE, Message(f"q{len(self.keys)}", "", attributes), None)]
        return self.source.explain(make_tape(script, self.classes, self.keys))


def late_errors(stream, delay=0):
    """Each column's error rate on the last third."""
    pairs = list(stream)
    guesses = Player().play(script_of(pairs, delay)).argmax(axis=2)
    wrong = guesses != np.array([CLASSES.index(label) for _, label in pairs])[:, None]
    return wrong[-len(pairs) // 3 :].mean(axis=0)


@pytest.fixture
def trained():
    return Player(desk(1500))


def test_the_network_finds_a_context_that_flips_an_attribute(trained):
    assert late_errors(desk(1500))[NETWORK] < 0.08
    described = trained.source.describe(CLASSES)
    assert "tenant" in described["context"] and "channel" in described["predictive"]
    assert "C" in described["control"]
    assert "tenant" in "".join(ElementTree.fromstring(described["svg"]).itertext())


def test_a_missing_context_is_inferred_from_the_rest(trained):
    assert trained.ask(region="north", channel="mail")[NETWORK].argmax() == 1
    assert trained.ask(region="south", channel="mail")[NETWORK].argmax() == 0
    explained = trained.explain(region="north", channel="mail")
    tenant = next(entry for entry in explained["context"] if entry["name"] == "tenant")
    assert tenant["inferred"] and tenant["state"] == "bank" and tenant["probability"] > 0.85
    assert explained["label"] == "yes" and explained["attributes"][0]["influence"] > 1
    json.dumps(explained, allow_nan=False)


def test_an_attribute_is_irrelevant_in_one_context():
    player = Player(desk(1500), context=["Tenant"])
    assert player.source.describe(CLASSES)["context"] == ["tenant"]
    psi = [player.explain(tenant=t, amount=140.0)["relevance"] for t in ("bank", "shop")]
    assert psi == [[{"name": "amount", "psi": 1.0}], [{"name": "amount", "psi": 0.0}]]


def test_scores_do_not_depend_on_cuts_or_restarts():
    pairs = list(desk(500))
    script = script_of(pairs, delay=20)
    script[600:600] = [(UNLEARN, *pairs[270]), (UNLEARN, *pairs[3]), (LEARN, pairs[3][0], "yes")]
    whole, player, parts = Player().play(script), Player(), []
    cuts = [0, *sorted(np.random.default_rng(0).choice(len(script), 40, False) + 1), len(script)]
    for begin, end in pairwise(cuts):
        if begin < end:
            parts.append(player.play(script[begin:end]))
            state, player.source = player.source.state(), AttributeSource()
            player.source.restore(state)
    assert whole.any() and np.array_equal(np.concatenate(parts), whole)


def test_a_label_counts_at_once_and_unlearning_leaves_nothing(trained):
    probe = {"tenant": "bank", "channel": "phone", "amount": 120.0}
    message, before = Message("m", "", probe), trained.ask(**probe)
    trained.play([(DECIDE, message, None), (LEARN, message, "yes")])
    moved = trained.ask(**probe) - before
    assert (moved[[NETWORK, NUMBERS, NEAREST], 1] > 0).all()
    trained.play([(UNLEARN, message, "yes"), (LEARN, message, "no"), (UNLEARN, message, "no")])
    assert np.array_equal(trained.ask(**probe), before)


def test_unlabelled_messages_teach_nothing(trained):
    probe = {"tenant": "bank", "channel": "web", "amount": 120.0}
    before = trained.ask(**probe)
    flood = [Message(f"f{n}", "", {"amount": 9000.0, f"name{n}": "x"}) for n in range(1000)]
    trained.play([(DECIDE, message, None) for message in flood])
    assert np.array_equal(trained.ask(**probe), before)


@pytest.mark.parametrize("odd", ["n/a", math.inf, 10**400, True, ["x", "y"]])
def test_what_is_no_number_in_a_numeric_field_is_missing(trained, odd):
    known = {"tenant": "bank", "channel": "web"}
    assert np.array_equal(trained.ask(**known, amount=odd), trained.ask(**known))


def test_an_unseen_value_is_missing(trained):
    known = {"region": "north", "channel": "web"}
    assert np.array_equal(trained.ask(**known, tenant="new"), trained.ask(**known))


def test_enormous_numbers_do_no_lasting_harm():
    pairs = list(points(900, lambda x, y, _: x > y))
    for place, value in (2, 1e9), (100, -1e9), (400, 1.7e308), (401, -1.7e308), (500, 1e9):
        pairs[place][0].attributes["x"] = value
    scores = Player().play(script_of(pairs))
    assert np.isfinite(scores).all() and abs(scores).max() < 10
    assert late_errors(pairs)[NUMBERS] < 0.05


def test_curved_and_moving_boundaries():
    assert late_errors(points(1200, lambda x, y, _: x * x + y * y < 0.6))[NEAREST] < 0.07
    turning = late_errors(
        points(1500, lambda x, y, n: x * math.cos(n / 200) > y * math.sin(n / 200))
    )
    assert turning[LATELY] < 0.12 < turning[NUMBERS]


def test_departures_from_the_recent_level_speak_only_where_they_help():
    errors = late_errors(loads(3000), delay=100)
    assert errors[TRENDS] < 0.12 and errors[NUMBERS] > 0.3
    unrelated = [(message, CLASSES[n * n % 7 % 2]) for n, (message, _) in enumerate(loads(1000))]
    assert not Player().play(script_of(unrelated))[-300:, TRENDS].any()


def test_explaining_and_unstored_questions_change_nothing():
    player = Player(loads(600))
    before = player.source.state()
    assert player.explain(load=1000.0)["trends"][0]["departure"] > 5
    player.keys["unstored"] = 0
    assert player.play([(DECIDE, Message("unstored", "", {"load": 1000.0}), None)])[0, TRENDS].any()
    after = player.source.state()
    assert all(np.array_equal(before[name], after[name], equal_nan=True) for name in before)


def test_a_new_class_is_soon_modelled():
    player = Player(points(1500, lambda x, y, _: x > 0), [*CLASSES, "far"])
    far = [(Message(f"f{n}", "", {"x": 5.0 + n / 50, "y": 0.1}), "far") for n in range(40)]
    player.play(script_of(far))
    assert player.ask(x=5.2, y=0.0)[NEAREST].argmax() == 2


def test_endless_names_and_values_take_bounded_memory():
    def stream(begin, end):
        for n in range(begin, end):
            junk = {f"name{n}-{i}": f"value{n}" for i in range(20)}
            yield Message(str(n), "", {**junk, "id": f"u{n}", "flag": n % 2 == 1}), CLASSES[n % 2]

    player, sizes = Player(), []
    for begin in range(0, 20000, 2000):
        player.play(script_of(stream(begin, begin + 2000)))
        sizes.append(sum(array.nbytes for array in player.source.state().values()))
    assert max(sizes[5:]) < 1.1 * max(sizes[:5]) < 20e6
    assert player.ask(flag=True, id="new")[NETWORK].argmax() == 1


def test_awkward_names_stay_apart_and_stay_text():
    names = ["label", "(label)", "C(label)", "#1", "<script>", "x" * 90 + "1", "x" * 90 + "2"]
    stream = [
        (Message(str(n), "", {name: n >> i & 1 for i, name in enumerate(names)}), CLASSES[n % 2])
        for n in range(300)
    ]
    described = Player(stream).source.describe(CLASSES)
    assert len(described["predictive"]) == len(names) and "<script>" not in described["svg"]


def test_one_category_alone_gives_nothing():
    pairs = [(Message(str(n), "hi", {"topic": f"t{n % 2}"}), CLASSES[n % 2]) for n in range(200)]
    assert AttributeSource().run(make_tape(script_of(pairs), CLASSES)) is None


def test_the_source_loads_neither_pandas_nor_scipy_statistics():
    check = (
        "import sys, metasift.metanet.attributes.source;"
        "assert not {'pandas', 'lark', 'scipy.stats', 'scipy.special'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
