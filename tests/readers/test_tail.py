import gzip
import os
import shutil
import time

import pytest

from metasift.messages.readers.tail import Cursor, Tail
from metasift.messages.types import Rejected


class Log:
    """A log file whose writes lie in the past, a second apart, and its reader."""

    def __init__(self, path, restarts):
        self.path, self.restarts, self.clock = path, restarts, time.time() - 1000
        self.tail = Tail(path, Cursor(), limit=100)

    def named(self, suffix):
        return self.path.with_name(self.path.name + suffix)

    def write(self, text, suffix=""):
        with self.named(suffix).open("a") as file:
            file.write(text)
        self.clock += 1
        os.utime(self.named(suffix), (self.clock, self.clock))

    def read(self):
        if self.restarts:
            self.tail.close()
            self.tail = Tail(self.path, self.tail.cursor, limit=100)
        lines, before = [], None
        while before != self.tail.cursor:
            before = self.tail.cursor
            for block in self.tail.read():
                lines += ["refused"] if isinstance(block, Rejected) else block.data.decode().split()
        return lines


@pytest.fixture(params=[False, True], ids=["running", "restarted"])
def log(tmp_path, request):
    log = Log(tmp_path / "app.log", request.param)
    log.write("old\n", ".9")
    assert log.read() == []
    log.write("a\n")
    assert log.read() == ["a"]
    yield log
    assert log.read() == []
    log.tail.close()


def test_half_a_line_waits_for_its_end(log):
    log.write("b\nhal")
    assert log.read() == ["b"]
    log.write("f\n")
    assert log.read() == ["half"]


def test_renaming_loses_nothing_that_is_still_written_to_the_old_file(log):
    log.path.rename(log.named(".1"))
    log.write("")
    log.write("b\n", ".1")
    assert log.read() == ["b"]
    log.write("unfinished", ".1")
    log.write("a\n")
    assert log.read() == ["unfinished", "a"]


def test_copying_and_truncating_loses_nothing(log):
    log.write("b\n")
    shutil.copy2(log.path, log.named("-20240131"))
    log.path.write_text("")
    log.write("longer\nthan\nbefore\n")
    assert log.read() == ["b", "longer", "than", "before"]


def test_truncating_starts_again(log):
    log.path.write_text("")
    log.write("b\n")
    assert log.read() == ["b"]


def test_two_rotations_with_compression(log):
    log.write("b\n")
    log.named(".2.gz").write_bytes(gzip.compress(log.path.read_bytes()))
    shutil.copystat(log.path, log.named(".2.gz"))
    log.path.unlink()
    log.write("c\n", ".1")
    log.write("d\n")
    assert log.read() == ["b", "c", "d"]


def test_an_overlong_line_is_refused_once(log):
    log.write("x" * 150)
    assert log.read() == ["refused"]
    log.write("x" * 150 + "\nb\n")
    assert log.read() == ["b"]
    assert log.tail.cursor.line == 4
