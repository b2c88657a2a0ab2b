"""Statements as a source of evidence, each trusted as far as its record allows."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from metasift.config.fields import Fields
from metasift.metanet.experts import trust
from metasift.metanet.experts.matcher import Matcher, aliases_of
from metasift.metanet.experts.statements import Statement, classes_of, distinct, respelled, stated
from metasift.metanet.experts.writer import write_statement
from metasift.metanet.tape import State, Tape

MAX_RETIRED = 1000
UNNAMED = ""  # stands for every other class while only one is known


class Retired(msgspec.Struct, frozen=True):
    """A statement that has left the file, kept to explain the decisions it took part in."""

    statement: Statement
    first_key: int
    last_key: int


class Roster(msgspec.Struct):
    """The part of the state that is not arrays."""

    statements: list[Statement] = []
    retired: list[Retired] = []
    classes: list[str] = []  # of the latest tape; the labels in the records index them
    last_key: int = 0
    aliases: dict[str, str] = {}  # kept for commands that are not told the fields' names


class Experts:
    """A `Source` whose score is the log of the reconciled estimate over an even chance."""

    columns: tuple[str, ...] = ("rules",)

    def __init__(self, statements: Sequence[Statement] = (), fields: Fields | None = None):
        self._aliases = aliases_of(fields or Fields())
        self._roster = Roster()
        self._distinct: list[Statement] = []
        self._records = trust.blank_records(0)
        self._panel: trust.Panel | None = None
        self.replace(statements)

    @property
    def statements(self) -> list[Statement]:
        return self._roster.statements

    @property
    def classes(self) -> list[str]:
        """The classes that the statements name."""
        return classes_of(self.statements)

    @property
    def aliases(self) -> dict[str, str]:
        return self._roster.aliases

    def replace(
        self,
        statements: Sequence[Statement],
        classes: Sequence[str] = (),
        aliases: dict[str, str] | None = None,
    ) -> None:
        """Use these statements from now on. Those with unchanged meaning keep their record.

        A class takes the letter case that it has among the known `classes`. The `aliases` of the
        special fields count if the settings give none.
        """
        roster, before, records = self._roster, self._distinct, self._records
        gone = {statement.meaning: rule for rule, statement in enumerate(before)}
        roster.statements = respelled(statements, classes)
        roster.aliases = self._aliases or aliases or {}
        self._compile()
        for rule, statement in enumerate(self._distinct):
            if (old := gone.pop(statement.meaning, None)) is not None:
                trust.copy_record(records, old, self._records, rule, records._fields)
        roster.retired += [
            Retired(before[old], int(records.since[old]), roster.last_key)
            for old in gone.values()
            if records.fired[old]
        ]
        del roster.retired[:-MAX_RETIRED]

    def take_history(self, other: "Experts") -> None:
        """Take over when each statement was in force and how often it fired, but not its labels.

        A retrained model has seen only labelled messages, all under the latest statements.
        """
        self._roster.retired = list(other._roster.retired)
        self._roster.last_key = other._roster.last_key
        self._roster.aliases = other._roster.aliases
        self._compile_conditions()
        theirs = {statement.meaning: rule for rule, statement in enumerate(other._distinct)}
        for rule, statement in enumerate(self._distinct):
            if (old := theirs.get(statement.meaning)) is not None:
                trust.copy_record(other._records, old, self._records, rule, trust.HISTORY)

    def run(self, tape: Tape) -> NDArray[np.float32] | None:
        if not self._distinct:
            return None
        roster = self._roster
        if roster.classes != list(tape.classes):
            roster.classes, self._panel = list(tape.classes), None
        roster.last_key = int(tape.keys.max(initial=roster.last_key))
        panel = self._current_panel()
        holds = self._matcher.packed(tape.messages, tape.features.words)
        scores = np.zeros((len(tape.messages), panel.stated.shape[1]), np.float32)
        steps = (tape.ops, tape.rows, tape.labels, tape.keys)
        trust.play(steps, holds, panel, self._records, np.empty_like(panel.order), scores)
        return np.ascontiguousarray(scores[:, None, : len(tape.classes)])

    def explain(self, tape: Tape) -> dict[str, Any]:
        """The statements that hold for row 0 and were in force when it was decided."""
        if not (self._distinct or self._roster.retired):
            return {"rules": []}
        message, key, records = tape.messages[:1], int(tape.keys[0]), self._records
        in_force = (records.decided > 0) & (records.since <= key)
        holds = self._matcher.matches(message)[:, 0] & in_force
        fired = [
            {**describe(statement), "trust": self._trust(rule)}
            for statement, rule in zip(self.statements, self._places, strict=True)
            if holds[rule]
        ]
        past = [
            old.statement for old in self._roster.retired if old.first_key <= key <= old.last_key
        ]
        held = Matcher([each.condition for each in past], self._roster.aliases).matches(message)
        fired += [{**describe(past[at]), "trust": None} for at in np.flatnonzero(held).tolist()]
        return {"rules": fired}

    def report(self) -> list[dict[str, Any]]:
        """For each statement: how often it fires, how often it is right, and its trust."""
        return [
            {**describe(statement), **self._record(rule)}
            for statement, rule in zip(self.statements, self._places, strict=True)
        ]

    def state(self) -> State:
        arrays = {name: array.copy() for name, array in self._records._asdict().items()}
        return {**arrays, "roster": np.frombuffer(msgspec.json.encode(self._roster), np.uint8)}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        before = self.statements, self._roster.aliases
        self._roster = msgspec.json.decode(state["roster"].tobytes(), type=Roster)
        self._roster.aliases = self._aliases or self._roster.aliases
        if (self.statements, self._roster.aliases) != before:
            self._compile()
        self._panel = None
        self._records = trust.Records(*(state[name].copy() for name in trust.Records._fields))

    def _compile(self) -> None:
        self._distinct, self._places = distinct(self.statements)
        self._compile_conditions()
        self._records = trust.blank_records(len(self._distinct))
        self._panel = None

    def _compile_conditions(self) -> None:
        self._matcher = Matcher([each.condition for each in self._distinct], self._roster.aliases)

    def _current_panel(self) -> trust.Panel:
        if self._panel is None:
            known = self._roster.classes
            table = stated(self._distinct, [*known, *[UNNAMED] * (2 - len(known))])
            confidences = [statement.confidence for statement in self._distinct]
            self._panel = trust.make_panel(table, confidences, self._records)
        return self._panel

    def _trust(self, rule: int) -> float:
        return round(trust.trust_of(rule, self._current_panel(), self._records), 4)

    def _record(self, rule: int) -> dict[str, Any]:
        fired, decided = int(self._records.fired[rule]), int(self._records.decided[rule])
        shares = self._distinct[rule].probabilities
        foremost = max(shares, key=shares.__getitem__)
        labels = [self._roster.classes[label] for label in trust.window(self._records, rule)]
        return {
            "fired": fired,
            "coverage": round(fired / decided, 4) if decided else None,
            "labelled": len(labels),
            "accuracy": round(labels.count(foremost) / len(labels), 4) if labels else None,
            "trust": self._trust(rule),
        }


def describe(statement: Statement) -> dict[str, Any]:
    return {
        "name": statement.title,
        "line": statement.line,
        "rule": write_statement(statement),
        "outcomes": statement.probabilities,
    }
