import doctest
import random
from typing import get_args

import numpy as np
import pytest

from metasift.cbr import casebase
from metasift.cbr.casebase import CaseBase
from metasift.config.precedents import Measure
from metasift.errors import InputError, NotFoundError, SettingsError
from tests.cbr.streams import sentence


def test_the_example_in_the_docstring():
    assert doctest.testmod(casebase) == (0, 3)


def test_the_four_steps():
    base = CaseBase()
    refund, _ = base.retain(
        [
            {"text": "please refund my order", "plan": "pro", "label": "billing"},
            {"text": "the app crashes on start", "plan": "pro", "label": "bug"},
        ]
    )
    query = {"text": "refund my order", "plan": "pro"}
    best = base.retrieve(query)[0]
    assert (best.key, best.similarity) == (refund, pytest.approx((2 * 0.75 + 1) / 3))
    assert base.reuse(query) == "billing"
    base.revise(refund, "returns")
    assert base.reuse(query) == "returns"
    base.revise(refund, None)
    assert [found.label for found in base.retrieve(query)] == ["bug"]


def test_repeats_are_one_neighbour_with_the_latest_label():
    base = CaseBase()
    base.retain({"text": "磁盘已满请处理", "label": label} for label in "aab")
    [found] = base.retrieve({"text": "磁盘已满"})
    assert (found.label, found.repeats, len(base)) == ("b", 3, 1)


@pytest.mark.parametrize("measure", get_args(Measure))
def test_every_measure_works_with_and_without_text(measure):
    base = CaseBase(measure=measure)
    base.retain([{"load": n, "disk": "ssd" if n > 5 else "hdd", "label": n > 5} for n in range(11)])
    base.retain({"text": f"{word} is down", "label": word} for word in ("mail", "wiki"))
    assert base.retrieve({"load": 9.2, "disk": "ssd"})[0].label == "true"
    assert base.retrieve({"text": "is the wiki down"})[0].label == "wiki"


def test_the_index_finds_the_nearest_among_many_rows_of_numbers():
    points = np.random.default_rng(0).uniform(1, 100, (5020, 3))
    base = CaseBase(measure="euclidean")
    base.retain({"x": x, "y": y, "z": z, "label": "p"} for x, y, z in points[:5000].tolist())
    hits = 0
    for point in points[5000:]:
        true = np.argsort(((points[:5000] - point) ** 2).sum(axis=1))[:5] + 1
        found = base.retrieve(dict(zip("xyz", point.tolist(), strict=True)), 5)
        hits += len(set(true) & {neighbour.key for neighbour in found})
    assert hits >= 98


def test_the_index_finds_a_changed_text_among_many():
    rng, base = random.Random(0), CaseBase()
    texts = [sentence(rng, 12, 5000) for _ in range(5000)]
    base.retain({"text": text, "label": "t"} for text in texts)
    for key in range(1, 5000, 250):
        assert base.retrieve({"text": " ".join(texts[key - 1].split()[3:])}, 1)[0].key == key


def test_old_cases_leave_a_full_case_base():
    base = CaseBase(capacity=5)
    base.retain({"text": f"case n{number}", "label": number} for number in range(10_000))
    assert {found.label for found in base.retrieve({"text": "case"})} == {
        str(number) for number in range(9995, 10_000)
    }
    with pytest.raises(NotFoundError):
        base.revise(1, "x")


def test_bad_input_is_named_and_changes_nothing():
    base = CaseBase()
    assert (base.retrieve({"text": "anything", "n": 1}), base.reuse({})) == ([], None)
    with pytest.raises(InputError, match="needs a label"):
        base.retain([{"text": "one", "label": "a"}, {"text": "two"}])
    assert len(base) == 0
    [key] = base.retain({"text": "one", "label": "a"})
    with pytest.raises(InputError, match="label"):
        base.revise(key, " ")
    assert base.reuse({"text": "one"}) == "a"
    with pytest.raises(SettingsError, match="cosine"):
        CaseBase(measure="cosine")
