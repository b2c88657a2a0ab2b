"""The bytes of a mail as text, as mail programs read them whatever the sender declared."""

import codecs
from contextlib import suppress

# Senders name a character set and use the wider one that Windows has under that name.
WIDER = {
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
}
UNKNOWN_TO_PYTHON = {"windows-874": "cp874", "windows-31j": "cp932", "iso-8859-8-i": "iso8859-8"}


def decoded(data: bytes, charset: str | None) -> str:
    """Without a usable `charset`, UTF-8 if it can be, and otherwise Western European."""
    with suppress(LookupError, ValueError):  # senders make up the names of character sets
        charset = (charset or "ascii").lower().partition("*")[0].removeprefix("x-")
        name = codecs.lookup(UNKNOWN_TO_PYTHON.get(charset, charset)).name
        if name != "ascii":
            return data.decode(WIDER.get(name, name), "replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")
