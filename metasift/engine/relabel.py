"""Renaming and merging labels, throughout the store and the model."""

from collections.abc import Sequence

import msgspec

from metasift.engine.sifter import Sifter
from metasift.errors import InputError, NotFoundError
from metasift.messages.types import DEFERRED, UNSURE
from metasift.messages.values import to_label

COLUMNS = (
    ("labels", "label"),
    ("labels", "previous"),
    ("waiting_labels", "label"),
    ("decisions", "label"),
)
# The further conditions matter for a label that is named like the route `unsure` or `deferred`.
REROUTE = "UPDATE decisions SET route = ?1 WHERE route = ?2 AND label = ?2 AND candidates IS NULL"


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
        sifter.rebuild(renamed)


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
