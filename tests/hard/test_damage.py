import json
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from metasift import Sifter
from metasift.errors import StoreError
from tests.commands import as_lines, decide, metasift
from tests.streams import tickets

FIRST, LATER = tickets(200, noise=0.1), tickets(100, seed=1, prefix="later")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return decide(tmp_path_factory.mktemp("unbroken"), FIRST + LATER)[len(FIRST) :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
        lambda data: data[:99] + bytes(50) + data[149:],
        lambda data: b"",
        None,
    ],
    ids=["cut short", "one bit", "zeroed", "empty", "gone"],
)
def test_a_damaged_snapshot_is_rebuilt(tmp_path, unbroken, damage):
    decide(tmp_path, FIRST)
    with closing(sqlite3.connect(tmp_path / "metasift.db")) as connection, connection:
        connection.create_function("damage", 1, damage or bytes)
        change = "UPDATE snapshots SET arrays = damage(arrays)"
        assert connection.execute(change if damage else "DELETE FROM snapshots").rowcount
    assert decide(tmp_path, LATER) == unbroken


@pytest.mark.parametrize("damage", ["header", "cut short", "decisions", "labels_by_decision"])
@pytest.mark.parametrize("command", ["filter", "rebuild", "backup"])
def test_a_damaged_database_is_reported_and_left_alone(tmp_path, monkeypatch, command, damage):
    monkeypatch.chdir(tmp_path)
    decide(tmp_path, FIRST)
    file = tmp_path / "metasift.db"
    with closing(sqlite3.connect(file)) as connection:
        pages = dict(connection.execute("SELECT name, rootpage FROM sqlite_master"))
        (size,) = connection.execute("PRAGMA page_size").fetchone()
    data = bytearray(file.read_bytes())
    if damage == "cut short":
        del data[len(data) // 2 :]
    else:
        start = (pages.get(damage, 1) - 1) * size
        data[start : start + 200] = b"\xff" * 200
    file.write_bytes(data)
    arguments = [command, "out.db"] if command == "backup" else [command]
    result = metasift(*arguments, "--state", tmp_path, input=as_lines(LATER), code=1)
    assert "metasift.db is damaged" in result.stderr
    assert not result.stdout
    assert file.read_bytes() == data
    assert not list(tmp_path.glob("*out.db*"))


def test_a_full_disk_refuses_batches_until_there_is_room(tmp_path, unbroken):
    with Sifter(tmp_path) as sifter:
        sifter.sift(FIRST)
        sifter.store.execute("PRAGMA max_page_count = 1")  # no more than it has now
        for _ in range(2):
            with pytest.raises(StoreError, match="disk is full"):
                sifter.sift(tickets(2000, prefix="lost", relabel={"billing": "outage"}))
        sifter.store.execute("PRAGMA max_page_count = 1000000")
        assert [d.confidence for d in sifter.sift(LATER)] == [d["confidence"] for d in unbroken]


def test_filter_on_a_full_disk_prints_only_what_it_stored_and_can_go_on(tmp_path):
    records = [{"id": str(n), "text": f"{n} " + "x" * 5000} for n in range(3600)]
    (tmp_path / "a.jsonl").write_text(as_lines(records))
    expected = decide(tmp_path / "roomy", records)
    arguments = ["filter", tmp_path / "a.jsonl", "--state", tmp_path / "s"]
    done = subprocess.run(
        [sys.executable, "-m", "metasift", *arguments],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (14_000_000, 14_000_000)),
    )
    assert done.returncode == 1
    assert "disk is full" in done.stderr and "Traceback" not in done.stderr
    stored = json.loads(metasift("status", "--json", "--state", tmp_path / "s").stdout)["decisions"]
    assert 0 < len(done.stdout.splitlines()) == stored < len(records)
    assert list(map(json.loads, metasift(*arguments).stdout.splitlines())) == expected
