"""The files of static/, joined into one script and one style sheet.

A browser spends far longer fetching forty small files than running them, and a report must be
a single file anyway. Modules may use `import { a, b } from "./path.js";` on one line, and `export`
before a function, class or constant.
"""

import re
from pathlib import Path

STATIC = Path(__file__).resolve().parent / "static"
IMPORT = re.compile(r'^import (\{[\w, ]+\}) from "([^"]+)";$', re.MULTILINE)
EXPORT = re.compile(r"^export (?=(?:async )?(?:function|class|const) (\w+))", re.MULTILINE)


def script(entry: str) -> str:
    """The libraries, then each module in a scope of its own, after those that it imports."""
    modules: dict[str, str] = {}
    _add_module(STATIC / entry, modules)
    return "\n".join([_joined("vendor/*/*.js"), "const modules = {};", *modules.values()])


def styles() -> str:
    return _joined("vendor/*/*.css") + _joined("css/*.css")


def _add_module(path: Path, modules: dict[str, str]) -> str:
    """Returns the expression that holds the module's exports."""
    name = f'modules["{path.resolve().relative_to(STATIC).as_posix()}"]'
    if name not in modules:
        source = IMPORT.sub(
            lambda found: f"const {found[1]} = {_add_module(path.parent / found[2], modules)};",
            path.read_text(encoding="utf-8"),
        )
        body, exports = EXPORT.sub("", source), ", ".join(EXPORT.findall(source))
        modules[name] = f"{name} = (() => {{\n{body}return {{ {exports} }};\n}})();\n"
    return name


def _joined(pattern: str) -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in sorted(STATIC.glob(pattern)))
