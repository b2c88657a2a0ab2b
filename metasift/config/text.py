"""Small text files that people write by hand: settings, secrets, rules and networks."""

import json
from pathlib import Path

from metasift.errors import InputError


def wide_encoding(start: bytes) -> str | None:
    """The encoding that a byte-order mark declares, as in Excel's and PowerShell's "Unicode"."""
    found = json.detect_encoding(start)
    return found if found in ("utf-16", "utf-32") and b"\0" in start else None


def read_text(path: str | Path) -> str:
    """Without a byte-order mark, and with line feeds. Raises InputError."""
    try:
        data = Path(path).expanduser().read_bytes()
        text = data.decode(wide_encoding(data) or "utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
