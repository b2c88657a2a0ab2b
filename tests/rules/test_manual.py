import re
import shlex
import shutil
from pathlib import Path

import pytest

from metasift.metanet.experts.parser import parse_rulebook
from tests.commands import metasift

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("page", ["rules.md", "reconcile.md", "mining.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for block in blocks(page, "rules"):
        rulebook = parse_rulebook(block)
        assert rulebook.statements or rulebook.domains
    for block in blocks(page, "console"):
        command, printed = block.split("\n", 1)
        assert metasift(*shlex.split(command)[2:]).stdout == printed
    for line in "".join(blocks(page, "sh")).splitlines():
        piped, command, out = re.fullmatch(
            r"(?:echo '(.*)' \| )?metasift (.*?)(?: > (\S+))?", line
        ).groups()
        printed = metasift(*shlex.split(command), input=piped).stdout
        assert printed or "--out" in command
        if out:
            Path(out).write_text(printed, encoding="utf-8")
