import numpy as np

from metasift.messages.attributes import entries, read_attributes
from metasift.messages.batch import to_json


def test_entries_line_up_with_the_kernel_for_any_pair_of_numbers():
    rows = [{"codes": [low, high], "n": 1} for low in range(20, 42) for high in range(200, 520)]
    sizes = np.diff(read_attributes(to_json(rows)).starts)
    assert sizes.tolist() == [len(entries(row)) for row in rows]
