import numpy as np
import pytest

from metasift.jit import lean_kernel
from metasift.metanet.stream.blend import blend, newton_step, softmax
from metasift.metanet.stream.bounded import BoundedTable
from metasift.metanet.stream.table import add, is_tight, rows_of


@lean_kernel
def count_from(table, keys, items, widest, start):
    for step in range(start, len(keys)):
        if is_tight(table):
            return step
        add(table, keys[step], items[step], 1.0, widest)
    return len(keys)


def count(bounded, keys, items, widest=100):
    keys, step = np.array(keys, np.uint32) * np.uint32(2654435761), 0
    while (step := count_from(bounded.table, keys, np.array(items), widest, step)) < len(keys):
        bounded.make_room()


def row(bounded, key):
    (slot,) = rows_of(bounded.table, np.array([key * 2654435761 % 2**32], np.uint32))
    cells = bounded.table.cells[slot["start"] :][: slot["size"]]
    return dict(zip(cells["item"].tolist(), cells["count"].tolist(), strict=True))


def test_counts_survive_growth_and_a_snapshot():
    bounded, copy = BoundedTable(16), BoundedTable(16)
    count(bounded, [n % 20_000 for n in range(100_000)], [n // 20_000 % 3 for n in range(100_000)])
    copy.restore(bounded.state())
    assert row(copy, 0) == row(copy, 19_999) == {0: 2, 1: 2, 2: 1}
    assert row(copy, 20_000) == {}


def test_a_full_table_forgets_its_rarest_and_oldest_keys():
    bounded = BoundedTable(1)
    count(bounded, [7] * 5 + list(range(100, 200_000)), [1] * 199_905)
    assert (row(bounded, 7), row(bounded, 100), row(bounded, 199_999)) == ({1: 5}, {}, {1: 1})


def test_a_snapshot_fits_into_a_lower_bound():
    large, small = BoundedTable(16), BoundedTable(1)
    count(large, [7] * 5 + list(range(100, 100_000)), [1] * 99_905)
    small.restore(large.state())
    assert row(small, 7) == {1: 5}


def test_keys_of_one_bucket_overflow_into_the_next_and_round_the_end():
    bounded, last = BoundedTable(1), len(BoundedTable(1).table.slots) - 1
    keys = np.array([0, *(n << 20 | last for n in range(11))], np.uint32)
    count_from(bounded.table, np.repeat(keys, np.arange(1, 13)), np.zeros(78, int), 9, 0)
    assert rows_of(bounded.table, keys)["total"].tolist() == list(range(1, 13))
    assert not rows_of(bounded.table, np.array([99 << 20 | last], np.uint32))["size"].any()


def test_a_full_row_drops_its_rarest_item():
    bounded = BoundedTable(1)
    count(bounded, [1] * 4, [10, 10, 11, 12], widest=2)
    assert row(bounded, 1) == {10: 2, 12: 1}


def test_softmax_is_precise_and_rules_out_what_is_impossible():
    logits = np.array([*np.linspace(-30, 5, 100), -np.inf])
    expected = np.exp(logits) / np.exp(logits).sum()
    assert softmax(logits, len(logits)) == pytest.approx(expected.max())
    assert logits == pytest.approx(expected, rel=1e-6, abs=0)


def test_the_blend_finds_the_true_weights():
    rng, true = np.random.default_rng(0), np.array([1.5, 0.0, -0.5])
    weights, covariance, chances = np.zeros(3), np.eye(3), np.zeros(4)
    for _ in range(3000):
        scores = rng.normal(size=(4, 3))
        truth = np.argmax(scores @ true + rng.gumbel(size=4))
        blend(weights, scores, 4, chances)
        softmax(chances, 4)
        newton_step(weights, covariance, scores, chances, 4, truth, 1.0, np.zeros((2, 3)))
    assert weights == pytest.approx(true, abs=0.15)
