"""Unicode's normal forms, in linear time."""

import re
import unicodedata
from typing import Literal

# Sorting a run of marks takes quadratic time, so a joiner cuts long ones, as in Unicode's annex 15.
LONG_RUN = re.compile(r"(?:[^\w\s\0-\x7f]|[\uff9e\uff9f]){64}")


def normalize(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    if unicodedata.is_normalized(form, text):
        return text
    return unicodedata.normalize(form, LONG_RUN.sub("\\g<0>\u034f", text))
