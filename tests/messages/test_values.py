import enum

import numpy as np
import pytest

from metasift.errors import InputError
from metasift.messages.values import flatten, to_label


@pytest.mark.parametrize("kind", [None, str])
def test_a_member_of_an_enum_stands_for_its_value(kind):
    member = enum.Enum("Queue", {"BILLING": "billing"}, type=kind).BILLING
    assert to_label(member, 100) == "billing"
    assert flatten([("a", member), ("b", [member])], 2) == {"a": "billing", "b": ["billing"]}


def test_a_numpy_duration_is_the_same_in_any_unit_and_gaps_are_missing():
    values = [np.timedelta64(5, "s"), np.timedelta64(5 * 10**9, "ns")]
    gaps = [np.timedelta64("NaT", "s"), np.ma.masked]
    assert flatten([("a", values), ("b", gaps)], 2) == {"a": ["0:00:05", "0:00:05"]}


def test_bytes_of_either_kind_are_refused():
    for value in b"a", bytearray(b"a"):
        with pytest.raises(InputError, match="decode"):
            flatten([("a", value)], 2)
