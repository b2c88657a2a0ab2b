import json

import pytest
from click.testing import CliRunner

from metasift.cli.main import main


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run `metasift` in an empty folder, after writing the files given as keywords."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0, **files):
        for name, content in files.items():
            if not isinstance(content, str):
                content = "".join(json.dumps(record) + "\n" for record in content)
            (tmp_path / name.replace("_", ".")).write_text(content, encoding="utf-8")
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return run
