import json

import pytest

from tests.commands import as_lines, metasift


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run `metasift` in an empty folder, after writing the files given as keywords."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0, **files):
        for name, content in files.items():
            if not isinstance(content, str):
                content = as_lines(content)
            (tmp_path / name.replace("_", ".")).write_text(content, encoding="utf-8")
        result = metasift(*arguments, code=code)
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return run
