"""Small text files that people write by hand: settings, secrets, rules and networks."""

import codecs
from pathlib import Path

from metasift.errors import InputError

# UTF-32 first, since its mark begins with that of UTF-16.
WIDE = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


def wide_encoding(start: bytes) -> str | None:
    """The encoding that a byte-order mark declares, as in Excel's and PowerShell's "Unicode"."""
    declared = (name for name, marks in WIDE.items() if start.startswith(marks))
    return next(declared, None) if b"\0" in start else None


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
