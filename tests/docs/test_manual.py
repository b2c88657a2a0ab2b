import re
import subprocess
import sys
from pathlib import Path

import pytest

from metasift.config.load import load_settings, setting_kinds
from tests.docs import reference

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def test_the_command_reference_is_current():
    headings = re.findall(r"^## (.*)", PAGES[reference.PAGE], re.MULTILINE)
    assert headings == [context.command_path for context in reference.commands()]
    flags = [re.findall(r"--[\w-]+", text) for text in (PAGES[reference.PAGE], reference.page())]
    assert set(flags[0]) == set(flags[1])


def test_every_setting_is_documented():
    def is_named(name):
        table, _, key = name.rpartition(".")
        return any(
            f"`{name}`" in text
            or (re.search(rf"\[{table}\]|`{table}[.`]", text) and re.search(rf"[`\n]{key}\b", text))
            for text in PAGES.values()
        )

    assert [name for name, _ in setting_kinds() if not is_named(name)] == []


def test_the_readme_lists_every_page_and_no_link_is_broken():
    targets = {
        path: {(path.parent / link).resolve() for link in re.findall(r"\]\(([^):#]+)[#)]", text)}
        for path, text in PAGES.items()
    }
    assert [target for links in targets.values() for target in links if not target.exists()] == []
    assert set(PAGES) - targets[ROOT / "README.md"] == {ROOT / "README.md"}


@pytest.mark.parametrize("page", ["settings.md", "routing.md"])
def test_the_settings_shown_are_valid(page, tmp_path):
    (example,) = blocks(PAGES[ROOT / "docs" / page], "toml")
    (tmp_path / "m.toml").write_text(example)
    assert load_settings(tmp_path / "m.toml", environment={}) != load_settings(environment={})


def test_the_library_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (example,) = blocks(PAGES[ROOT / "docs" / "library.md"], "python")
    exec(example, {})
    assert capsys.readouterr().out == "the server is down\n"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "metasift", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "metasift.cli.options" in imported
    assert not re.findall(r"\| +(numpy|numba|pandas|rich|starlette)$", imported, re.MULTILINE)
