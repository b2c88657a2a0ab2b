import os
import sys

import pytest

from metasift.config.settings import Settings
from metasift.messages.readers.read import read_events


@pytest.mark.timeout(20)
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ('{"text": "a"}\n{"te', 'xt": "b"}\n'),
        ('id,text\n1,a\n2,"\n', 'b"\n'),
        ('[{"text": "a"},\n{"text"', ': "b"}'),
        ("Jul 17 15:09:17 host cron: a\n", "Jul 17 15:09:18 host cron: b\n"),
    ],
)
def test_what_has_arrived_is_handed_on_while_the_pipe_stays_open(monkeypatch, first, second):
    reading_end, writing_end = os.pipe()
    with os.fdopen(reading_end) as stdin, os.fdopen(writing_end, "wb", buffering=0) as sender:
        monkeypatch.setattr(sys, "stdin", stdin)
        batches = read_events("-", Settings())
        for sent, text in ((first, "a"), (second, "b")):
            sender.write(sent.encode())
            assert [event.text for event in next(batches)] == [text]
