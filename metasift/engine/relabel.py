"""Renaming and merging labels, throughout the store and the model."""

from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from metasift.engine.sifter import Sifter
from metasift.errors import InputError, NotFoundError
from metasift.messages.types import DEFERRED, UNSURE
from metasift.messages.values import to_label
from metasift.metanet.stream.traces import COUNT, ENTRY, HEADER, NAME, class_hashes

COLUMNS = (
    ("labels", "label"),
    ("labels", "previous"),
    ("waiting_labels", "label"),
    ("decisions", "label"),
)
# The further conditions matter for a label that is named like the route `unsure` or `deferred`.
REROUTE = "UPDATE decisions SET route = ?1 WHERE route = ?2 AND label = ?2 AND candidates IS NULL"
UNNAMED = np.array([0, 2], np.int16).tobytes()  # the hash of a class is odd


def rename(sifter: Sifter, old: str, new: str) -> None:
    new = _cleaned(sifter, new)
    if _spellings(sifter).get(new.casefold()) not in (None, _known(sifter, old)):
        raise InputError(f"the label {new!r} exists; `metasift labels merge` joins two labels")
    _relabel(sifter, {_known(sifter, old): new})


def merge(sifter: Sifter, olds: Sequence[str], into: str) -> None:
    into = _cleaned(sifter, into)
    into = _spellings(sifter).get(into.casefold(), into)
    _relabel(sifter, {_known(sifter, old): into for old in olds})


def _relabel(sifter: Sifter, renamed: dict[str, str]) -> None:
    store = sifter.store
    for new in renamed.values():
        if new.casefold() in (UNSURE, DEFERRED):
            raise InputError(f"{new!r} is the name of a route; choose another")
    with sifter.transaction():
        for old, new in renamed.items():
            store.execute(REROUTE, (new, old))
            for table, column in COLUMNS:
                store.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", (new, old))

        def rename_all(listed: str) -> str:
            names = (renamed.get(name, name) for name in msgspec.json.decode(listed))
            return msgspec.json.encode(list(dict.fromkeys(names))).decode()

        store.connection.create_function("renamed", 1, rename_all)
        store.execute(
            "UPDATE decisions SET candidates = renamed(candidates) WHERE candidates NOT NULL"
        )
        classes = sifter.classifier.classes
        before, after = _marks(classes), _marks(renamed.get(name, name) for name in classes)
        marks = {mark: after[renamed.get(name, name)] for name, mark in before.items()}
        marks = {old: new for old, new in marks.items() if old != new}
        store.connection.create_function("retraced", 1, lambda trace: _retraced(trace, marks))
        naming = " OR ".join(["instr(trace, ?)"] * len(marks)) or "0"
        store.execute(f"UPDATE decisions SET trace = retraced(trace) WHERE {naming}", [*marks])
        sifter.rebuild(renamed)


def _marks(classes: Iterable[str]) -> dict[str, bytes]:
    """How a trace names each class."""
    names = list(dict.fromkeys(classes))
    halves = np.column_stack(divmod(class_hashes(names), 2**15)).astype(np.int16)
    return dict(zip(names, map(bytes, halves), strict=True))


def _retraced(trace: bytes, marks: dict[bytes, bytes]) -> bytes:
    """Of classes that become one, the likeliest takes the name, and the others one out of use."""
    changed, taken = bytearray(trace), set()
    for alternative in range(np.frombuffer(trace, np.int16, 1, 2 * COUNT)[0]):
        at = 2 * (HEADER + ENTRY * alternative + NAME)
        old = trace[at : at + 4]
        new = marks.get(old, old)
        changed[at : at + 4] = UNNAMED if new in taken else new
        taken.add(new)
    return bytes(changed)


def _cleaned(sifter: Sifter, label: str) -> str:
    if not (label := to_label(label, sifter.settings.limits.name_length)):
        raise InputError("the label is empty")
    return label


def _spellings(sifter: Sifter) -> dict[str, str]:
    return {name.casefold(): name for name in sifter.classifier.classes}


def _known(sifter: Sifter, label: str) -> str:
    spellings = _spellings(sifter)
    if (found := spellings.get(_cleaned(sifter, label).casefold())) is None:
        known = ", ".join(map(repr, sorted(spellings.values())[:40])) or "none"
        raise NotFoundError(f"there is no label {label!r}; the store has {known}")
    return found
