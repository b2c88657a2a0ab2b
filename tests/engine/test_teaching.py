import random
import shutil

import pytest

from metasift import Sifter
from tests.commands import as_lines, decide, metasift
from tests.streams import FILLER, tickets, unlabelled


def vague(count, seed):
    """One rare word tells the class, so that the order of teaching matters."""
    rng, records = random.Random(seed), []
    for label in rng.choices("abcd", k=count):
        word = f"{label}{rng.choice('pqrstuvw')}{rng.choice('pqrstuvw')}"
        text = " ".join([word, *rng.sample(FILLER.split(), 6)])
        records.append({"text": text, "label": label})
    return records


TAUGHT, ASKED = sorted(vague(800, 0), key=lambda record: record["label"]), vague(200, 1)


def errors(labels):
    return sum(label != record["label"] for label, record in zip(labels, ASKED, strict=True))


@pytest.mark.parametrize("command", ["filter", "import"])
def test_teaching_class_by_class_does_as_well_as_mixed(tmp_path, command):
    for start in range(0, 800, 200):
        metasift(command, "-", "--state", tmp_path, input=as_lines(TAUGHT[start : start + 200]))
    assert errors(d["label"] for d in decide(tmp_path, map(unlabelled, ASKED))) <= 10


def test_predict_sees_the_mixed_model_too():
    with Sifter() as sifter:
        sifter.sift(TAUGHT)
        assert errors(max(b, key=b.get) for b in sifter.predict(ASKED)) <= 10


def test_the_end_of_teaching_is_found_across_a_crash(tmp_path):
    asked = list(map(unlabelled, ASKED))
    with Sifter(tmp_path / "a") as sifter, Sifter() as unbroken:
        sifter.sift(TAUGHT)
        shutil.copytree(tmp_path / "a", tmp_path / "b")
        expected = unbroken.sift(TAUGHT + asked)[800:]
    with Sifter(tmp_path / "b") as sifter:
        assert sifter.sift(asked) == expected


def test_mixed_teaching_is_left_as_it_came():
    with Sifter() as sifter:
        sifter.sift(tickets(200))
        classifier = sifter.classifier
        sifter.sift({"text": "server down"})
        assert sifter.classifier is classifier
