"""An evaluation as one HTML file, which carries the dashboard's own scripts and styles."""

import base64
import hashlib
import json
import re
from pathlib import Path
from typing import Any

from metasift.daemon.dashboard.assets import STATIC, TYPES

IMPORT = re.compile(r'^(import [^"]+)"([^"]+)";$', re.MULTILINE)
ENTRY = STATIC / "report.js"
PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src data:; script-src data: 'sha256-{digest}'">
<title>metasift evaluation</title>
<main><noscript>The charts need JavaScript.</noscript></main>
<script type="application/json" id="report">{data}</script>
<script type="importmap">{imports}</script>
{styles}
<script src="{library}"></script>
<script type="module" src="{entry}"></script>
</html>
"""


def as_html(report: dict[str, Any], title: str) -> str:
    modules: dict[str, str] = {}
    entry = _add_module(ENTRY, modules)
    imports = json.dumps({"imports": modules})
    (library,) = STATIC.glob("vendor/*/*.js")
    styles = [*STATIC.glob("vendor/*/*.css"), *sorted(STATIC.glob("css/*.css"))]
    return PAGE.format(
        digest=base64.b64encode(hashlib.sha256(imports.encode()).digest()).decode(),
        data=json.dumps({"title": title, **report}).replace("<", "\\u003c"),
        imports=imports,
        styles="\n".join(f'<link rel="stylesheet" href="{_data_url(path)}">' for path in styles),
        library=_data_url(library),
        entry=modules[entry],
    )


def _add_module(path: Path, modules: dict[str, str]) -> str:
    """Enter a module and those it imports. A data URL has no folder, so they go by name."""
    name = path.resolve().relative_to(STATIC.resolve()).as_posix()
    if name not in modules:
        source = IMPORT.sub(
            lambda found: f'{found[1]}"{_add_module(path.parent / found[2], modules)}";',
            path.read_text(encoding="utf-8"),
        )
        modules[name] = _data_url(path, source.encode())
    return name


def _data_url(path: Path, content: bytes | None = None) -> str:
    encoded = base64.b64encode(content or path.read_bytes()).decode()
    return f"data:{TYPES[path.suffix]};charset=utf-8;base64,{encoded}"
