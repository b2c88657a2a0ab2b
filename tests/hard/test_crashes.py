import json
import subprocess
import sys
from pathlib import Path

from tests.commands import as_lines
from tests.streams import tickets


def test_kill_9_loses_no_answer_and_changes_no_decision(tmp_path):
    (tmp_path / "a.jsonl").write_text(as_lines(tickets(2400, noise=0.05)))
    command = [sys.executable, "-m", "benchmarks.crashes", tmp_path / "a.jsonl", "25"]
    done = subprocess.run(
        command, stdout=subprocess.PIPE, check=True, cwd=Path(__file__).parents[2]
    )
    counts = json.loads(done.stdout)
    assert (counts["kills"], counts["lost"], counts["different"]) == (25, 0, 0)
    assert counts["answers"] > 0
