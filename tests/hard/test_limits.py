import gzip
import json
import os
import resource
import subprocess
import sys

import pytest

from tests.commands import as_lines, decide, metasift
from tests.streams import tickets

GOOD = b'{"id": "good", "text": "still here"}\n'
MEGABYTE = 2**20


@pytest.fixture(scope="module", autouse=True)
def compiled(tmp_path_factory):
    """Compiling the kernels is not what the caps are about."""
    decide(tmp_path_factory.mktemp("warm"), tickets(200, noise=0.3))


def started(*arguments, **streams):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (900 * MEGABYTE,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    command = [sys.executable, "-m", "metasift", *map(str, arguments)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen(command, preexec_fn=cap, **streams)


def gigabyte(byte):
    """Gzip members joined end to end, which take a megabyte on disk."""
    return gzip.compress(byte * MEGABYTE) * 1024


def test_input_past_the_limits_is_refused_in_bounded_memory_and_the_stream_goes_on(tmp_path):
    mail = b"From a 00:00\nFrom: a@b\n"
    nested = b"".join(
        b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (n, n) for n in range(2000)
    )
    refused = {
        "long.jsonl.gz": ("limits.message_bytes", gzip.compress(b'{"text": "') + gigabyte(b"x")),
        "deep.jsonl": ("limits.nesting", b'{"a":' * 200_000 + b"1" + b"}" * 200_000),
        "deeper.jsonl": ("limits.nesting", b'{"a":' + b"[" * 100 + b"1" + b"]" * 100 + b"}"),
        "wide.jsonl": ("limits.fields", json.dumps(dict.fromkeys(range(200_000), 1)).encode()),
        "id.jsonl": ("limits.name_length", json.dumps({"id": "x" * MEGABYTE}).encode()),
        "digits.jsonl": ("not JSON", b'{"n": ' + b"9" * MEGABYTE + b"}"),
        "quote.csv": ("never closed", b'id,text\n1,"' + b"x" * 3 * MEGABYTE),
        "big.mbox.gz": ("limits.message_bytes", gzip.compress(mail) + gigabyte(b"x")),
        "nested.mbox": ("nested too deeply", mail + nested),
        "quotes.csv": ("never closed", b"id,text\n" + b'a",b,"c\n' * 20_000),
    }
    for name, (_, content) in refused.items():
        (tmp_path / name).write_bytes(content)
    largest = {"id": "largest", "text": "word " * 800_000, "label": "x"}
    (tmp_path / "good").write_bytes(as_lines([largest]).encode() + GOOD)
    files = [tmp_path / name for name in [*refused, "good"]]
    with started("filter", *files, "--state", tmp_path / "s") as process:
        output, errors = process.communicate()
    assert process.returncode == 0, errors[-2000:]
    assert [json.loads(line)["id"] for line in output.splitlines()] == ["largest", "good"]
    for name, (cause, _) in refused.items():
        assert any(name in line and cause in line for line in errors.decode().splitlines()), name


def test_a_json_value_that_never_ends_stops_the_file(tmp_path):
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(b'[{"a": "') + gigabyte(b"x"))
    result = metasift("filter", tmp_path / "a.json.gz", "--state", tmp_path / "s", code=1)
    assert "limits.message_bytes" in result.stderr


def test_a_label_column_of_free_text_is_refused(tmp_path):
    lines = as_lines({"text": "a", "label": f"free text {n}"} for n in range(100))
    result = metasift("evaluate", "-", "--set", "limits.classes=20", input=lines, code=1)
    assert "limits.classes" in result.stderr


@pytest.mark.parametrize("command", ["filter", "export"])
def test_a_closed_output_pipe_is_a_quiet_end(tmp_path, command):
    decide(tmp_path, tickets(20))
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    with started(
        command, "--state", tmp_path, stdin=subprocess.PIPE, stdout=writing_end
    ) as process:
        os.close(writing_end)
        process.stdin.write(GOOD)
        process.stdin.flush()  # and the input stays open
        assert (process.stderr.read(), process.wait()) == (b"", 0)
