"""The Sifter: events in, stored outcomes out."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import wraps
from itertools import repeat
from numbers import Integral
from pathlib import Path
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar, overload

import msgspec

from metasift.config.load import load_settings
from metasift.config.settings import Settings
from metasift.engine import explanation, frames, trial
from metasift.engine.classifier import Classifier
from metasift.engine.expiry import Expiry
from metasift.engine.intake import Intake
from metasift.engine.keeper import Keeper
from metasift.engine.monitor import Context
from metasift.engine.rebuild import needs_mixing, rebuild, relearn
from metasift.engine.regulator import Policy
from metasift.engine.repair import Repair
from metasift.engine.rules_file import RulesFile
from metasift.engine.status import status
from metasift.errors import InputError, NotFoundError, SettingsError, StoreError
from metasift.messages.batch import Batch, Messages
from metasift.messages.parse import Parser
from metasift.messages.types import (
    Decision,
    Event,
    Feedback,
    Message,
    Outcome,
    Receipt,
    Rejected,
    as_released,
)
from metasift.messages.values import to_name
from metasift.metanet.experts.matcher import aliases_of
from metasift.storage import dead_letters, entries, regime_names
from metasift.storage.journal import Journal
from metasift.storage.store import Store

if TYPE_CHECKING:
    import pandas as pd

Record = Mapping[str, Any]
P = ParamSpec("P")
R = TypeVar("R")


def _in_turn(
    method: Callable[Concatenate["Sifter", P], R],
) -> Callable[Concatenate["Sifter", P], R]:
    """Threads share one connection and the kernels' scratch arrays, so even reading takes turns."""

    @wraps(method)
    def locked(self: "Sifter", /, *arguments: P.args, **keywords: P.kwargs) -> R:
        with self._lock:
            return method(self, *arguments, **keywords)

    return locked


class Sifter:
    """Classifies messages, learns from their labels, and keeps both in the folder `state`.

    >>> with Sifter() as sifter:
    ...     _ = sifter.sift([{"text": "refund my order", "label": "billing"},
    ...                      {"text": "the server is down", "label": "outage"}])
    ...     sifter.sift({"text": "server down again"}).label
    'outage'

    Without `state`, the folder is that of `settings`; without both, or with None, nothing outlives
    the object. Further keywords are settings, such as `rules="support.rules"`. A `live` Sifter
    belongs to a daemon: it counts capacity by the clock and retrains in the background. Calls
    from several threads take turns.
    """

    def __init__(
        self,
        state: str | Path | EllipsisType | None = ...,
        settings: Settings | None = None,
        *,
        live: bool = False,
        read_only: bool = False,
        **overrides: Any,
    ) -> None:
        if settings and not isinstance(settings, Settings):
            raise SettingsError("give settings as keywords, or as `load_settings` returns them")
        if settings and overrides:
            raise SettingsError("give either a Settings object or keywords, not both")
        if state is ...:
            state = settings.state if settings else None
        if state == "" or (read_only and state is None):
            raise SettingsError("name the store's folder")
        self.settings = settings or load_settings(overrides=overrides, environment={})
        self.parser = Parser(self.settings)
        # Called in the transaction, with feedback on messages that this store does not hold.
        self.on_unheld: list[Callable[[list[Feedback]], None]] = []
        self._live, self._read_only = live, read_only
        self._rules = RulesFile(self.settings.rules)
        self._journal: Journal | None = None
        self._rules_in_force: object = None
        self._changes = 0  # rows written as of the last maintenance
        self._taught_until = 0  # the position at which teaching was last seen to end
        self._refused = False
        self._lock = threading.RLock()
        with ExitStack() as cleanup:
            self.store = cleanup.enter_context(Store(state, read_only=read_only))
            self._keeper = Keeper(self.store, self.settings, live, self._rules.statements)
            self._repair = Repair(self.store, self._keeper, background=live)
            self._expiry = Expiry(self.store, self._keeper)
            if not read_only:
                self._finish_upgrade()
            cleanup.pop_all()

    @property
    def classifier(self) -> Classifier:
        return self._keeper.pipeline.classifier

    @overload
    def sift(self, records: "pd.DataFrame") -> "pd.DataFrame": ...
    @overload
    def sift(self, records: Record) -> Decision | Receipt: ...
    @overload
    def sift(self, records: Iterable[Record]) -> list[Outcome]: ...
    def sift(self, records: Any) -> Any:
        """Take messages, labelled messages and feedback, and answer in the same shape.

        A bad record raises InputError if it came alone; among others it is answered as Rejected.
        """
        if frames.is_frame(records):
            return frames.to_frame(self.process(self._events(records)), records)
        if not frames.is_one(records):
            return self.process(self._events(records))
        (outcome,) = self.process([self.parser.event(frames.to_record(records))])
        if isinstance(outcome, Rejected):
            raise InputError(outcome.reason)
        return outcome

    def feedback(self, id: str | int, label: object) -> Receipt:
        """Give a message its true label. Another label corrects it, and None retracts it."""
        receipt = self.sift({"id": id, "label": label})
        assert isinstance(receipt, Receipt)
        return receipt

    @_in_turn
    def predict(self, records: Iterable[Record]) -> list[dict[str, float]]:
        """Each message's class probabilities. The messages are neither stored nor learned."""
        self._apply_settings()
        self._end_teaching()
        messages = self._messages(records)
        chances = iter(self.classifier.predict(messages).ravel().tolist())
        # Each zip takes as many chances as there are classes.
        classes = repeat(self.classifier.classes, len(messages))
        return list(map(dict, map(zip, classes, repeat(chances))))

    def process(self, events: Iterable[Event], origin: str = "") -> list[Outcome]:
        """One outcome for each event, in order, and committed before this returns."""
        intake, decisions = self._play(events, origin)
        return intake.outcomes(decisions)

    def screen(
        self, events: Iterable[Event], origin: str = ""
    ) -> tuple[list[Decision], list[Rejected]]:
        """The same as `process`, but without the receipts, and with the refusals set apart."""
        intake, decisions = self._play(events, origin)
        return intake.answers(decisions)

    def _play(self, events: Iterable[Event], origin: str) -> tuple[Intake, list[Decision]]:
        with self.transaction():
            started, now, batch = time.thread_time(), time.time(), Batch.of(events)
            if self._rules_in_force is not self._rules.statements and Message in map(type, batch):
                self._apply_settings()
            pipeline = self._keeper.to_change()
            journal = self._journal = self._journal or Journal(self.store)
            intake = Intake(batch, journal, pipeline, now, origin)
            decisions: list[Decision] = []
            added = intake.agenda.close()
            for segment, imported, ends_teaching in intake.agenda.items(added, pipeline.changes):
                at_checkpoint = pipeline.play(segment)
                journal.add(segment.entries, imported, segment.changes)
                decisions += segment.decisions
                if at_checkpoint:
                    self._repair.checkpoint()
                if ends_teaching:
                    self._end_teaching()
            journal.index_ids(added)
            if intake.rejected:
                dead_letters.add(self.store, intake.rejected, now)
            for listener in self.on_unheld if intake.unheld else ():
                listener(intake.unheld)
            self._keeper.note_work(time.thread_time() - started, len(batch))
            self._expire()
        return intake, decisions

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit the block's writes together. If it fails, the model goes back with the store.

        Other threads wait until it ends, so make its calls from the thread that opened it.
        """
        with self._lock:
            yield from self._transact()

    def _transact(self) -> Iterator[None]:
        if self.store.in_transaction:
            yield
            return
        if self._refused:  # loading the model again is slow, and in vain while the disk is full
            self.store.probe()
        self._keeper.changed = self._refused = False
        try:
            with self.store.transaction():
                yield
        except BaseException as error:
            self._refused = isinstance(error, StoreError)
            if self._keeper.changed:
                self._keeper.discard()
                self._rules_in_force, self._taught_until = None, 0
            raise
        if not self._read_only:
            self._keeper.save_if_due()

    @_in_turn
    def explain(self, id: str | int) -> dict[str, Any]:
        """The decision, its evidence, and the nearest precedents."""
        entry = entries.by_id(self.store, to_name(id, "id", self.settings.limits.name_length))
        return explanation.explain(self.store, self.classifier, entry)

    @_in_turn
    def nearest(self, record: Record, count: int = 5) -> list[dict[str, Any]]:
        """The precedents most like a message, which is not stored."""
        if not isinstance(count, Integral) or int(count) < 0:
            raise InputError(f"the count must be a whole number from 0, not {count!r}")
        (message,) = self._messages([frames.to_record(record)])
        count = min(count, self._keeper.pipeline.position)
        return explanation.precedents(self.store, self.classifier, message, count)

    @_in_turn
    def status(self) -> dict[str, Any]:
        found = status(self.store, self._keeper.pipeline, self._live)
        return found | {"rules_problem": self._rules.problem}

    @_in_turn
    def describe(self) -> dict[str, Any]:
        """The model, level by level."""
        model = self.classifier.describe(entries.latest_labelled(self.store, 200))
        for regime in model["regimes"]:
            regime |= regime_names.describe(self.store, regime["number"])
        return model

    @_in_turn
    def name_regime(self, number: int, name: str) -> None:
        if number not in [regime["number"] for regime in self.classifier.describe()["regimes"]]:
            raise NotFoundError(f"there is no regime {number!r}")
        with self.transaction():
            name = to_name(name, "name", self.settings.limits.name_length)
            regime_names.save(self.store, int(number), name.strip())

    def release(self, ids: Iterable[str | int] | str | int) -> list[Decision]:
        """Let deferred messages through, past the limit. Returns them, routed to their labels."""
        released = []
        with self.transaction():
            for id_ in ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]:
                entry = entries.by_id(
                    self.store, to_name(id_, "id", self.settings.limits.name_length)
                )
                insert = "INSERT INTO releases SELECT seq, ? FROM deferred WHERE seq = ?"
                if self.store.execute(insert, (time.time(), entry.seq)).rowcount and entry.decision:
                    released.append(as_released(entry.decision))
        return released

    def retrain(
        self, action: str = trial.RELEARN, context: Context | None = None
    ) -> dict[str, Any]:
        """Put a retrained candidate on trial, and return the entry in the retraining log."""
        context = context and (
            context[0],
            to_name(context[1], "value", self.settings.limits.name_length),
        )
        with self.transaction():
            return msgspec.structs.asdict(self._repair.request(action, context))

    def rollback(self) -> dict[str, Any]:
        """Undo the last adopted retraining. No label is lost."""
        with self.transaction():
            return msgspec.structs.asdict(self._repair.rollback())

    def rebuild(self, renamed: Mapping[str, str] | None = None) -> None:
        """Learn the model anew from the precedents alone, and drop the older snapshots.

        `renamed` tells of labels that have just been renamed in the store, from old to new.
        """
        with self.transaction():
            routes = self._keeper.to_change().regulator.routes
            for old, new in (renamed or {}).items():
                routes.update({new: routes.pop(old, 0)})
            rebuild(self.store, self._keeper, self._repair)

    @_in_turn
    def maintain(self) -> None:
        """Reload the rules, expire old records and move retraining on. Call it every second."""
        self._rules.refresh()
        self._apply_settings()
        idle = self.store.connection.total_changes == self._changes
        with self.transaction():
            if self._live:
                self._repair.advance()
            if semantic := self.classifier.semantic:
                semantic.catch_up()
            self._expire()
        self._changes = self.store.connection.total_changes
        if idle:
            self.store.shrink_log()

    @_in_turn
    def close(self) -> None:
        try:
            self._repair.stop()
            if not self._read_only:
                self._keeper.save_if_due(closing=True)
        finally:
            self._keeper.discard()
            self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _finish_upgrade(self) -> None:
        if (kept := self._keeper.upgraded()) is not None:
            with self.transaction():
                self._repair.start_afresh()
                regime_names.clear(self.store, but=kept)
                self._keeper.save()

    def _apply_settings(self) -> None:
        """Put off until a message needs them, so that a command run without them keeps them."""
        statements, policy = self._rules.statements, Policy.of(self.settings, self._live)
        pipeline = self._keeper.pipeline
        renamed = statements and aliases_of(self.settings.fields) != pipeline.aliases
        changed = (statements, policy) != (pipeline.statements, pipeline.regulator.policy)
        if (changed or renamed) and not self._read_only:
            with self.transaction():
                self._keeper.to_change().set_rules(statements)
                pipeline.follow(policy)
                self._keeper.save()
        self._rules_in_force = statements

    def _end_teaching(self) -> None:
        pipeline = self._keeper.pipeline
        if self._taught_until != pipeline.position and needs_mixing(self.store, pipeline):
            if self._read_only:
                with self.transaction():
                    relearn(self.store, self._keeper.to_change())
            else:
                self.rebuild()
        self._taught_until = pipeline.position

    def _expire(self) -> None:
        self._expiry.run()
        if self._expiry.swept > self.settings.retention.decisions // 2 + 1_000_000:
            self._journal, self._expiry.swept = None, 0  # its filter still holds the expired ids

    def _events(self, records: Any) -> Batch:
        return self.parser.events(frames.to_list(records, self.settings.fields))

    def _messages(self, records: Iterable[Record]) -> Messages:
        if frames.is_one(records):
            raise InputError("give a list of records, not a single one")
        batch = self.parser.messages(frames.to_list(records, self.settings.fields))
        for _, refused in batch.refusals():
            raise InputError(refused.reason)
        return Batch.of(list(batch)).messages if batch.others else batch.messages
