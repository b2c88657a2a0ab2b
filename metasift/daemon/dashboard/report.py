"""An evaluation as one HTML file, which carries the dashboard's own scripts and styles."""

import base64
import hashlib
import json
from typing import Any

from metasift.daemon.dashboard import sources

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>metasift evaluation</title>
<style>{styles}</style>
<main><noscript>The charts need JavaScript.</noscript></main>
<script type="application/json" id="report">{data}</script>
<script type="module">{script}</script>
</html>
"""


def as_html(report: dict[str, Any], title: str) -> str:
    script, styles = sources.script("report.js"), sources.styles()
    policy = f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(styles)}"
    data = json.dumps({"title": title, **report}).replace("<", "\\u003c")
    return PAGE.format(policy=policy, styles=styles, data=data, script=script)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
