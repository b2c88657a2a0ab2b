"""Making sure that topics exist, and noticing when they change."""

import logging
import time
from collections.abc import Collection
from typing import Any, NamedTuple

from kafka import OffsetSpec, errors

from metasift.config.kafka import Kafka
from metasift.daemon.kafka.clients import LARGEST_RECORD, PATIENCE_SECONDS, BrokerError

log = logging.getLogger(__name__)

ROOMY = {"max.message.bytes": str(LARGEST_RECORD)}
WEEK_MS = 7 * 24 * 3600 * 1000


class Topic(NamedTuple):
    id: str  # a topic that is deleted and made again gets another
    partitions: int


class Topics:
    """The topics in use. Missing ones are created, except sources that were read before."""

    def __init__(self, admin: Any, settings: Kafka, read_before: Collection[str]) -> None:
        self._admin, self._settings = admin, settings
        self._known = self._describe(settings.topics)
        for name in settings.topics:
            if name not in self._known and name in read_before and name != settings.precedents:
                raise BrokerError(f"the topic {name} has been deleted; waiting for it to return")
            self.require(name)
        needed = self[settings.input_topic].partitions
        if self[settings.ledger].partitions < needed:
            admin.create_partitions({settings.ledger: needed}, raise_errors=False)
            self._await(settings.ledger, needed)

    def __getitem__(self, name: str) -> Topic:
        return self._known[name]

    def require(self, name: str) -> None:
        if name not in self._known and not self._describe([name]):
            request = {name: self._shape(name)}
            (reply,) = self._admin.create_topics(request, raise_errors=False)["topics"]
            error = errors.for_code(reply["error_code"])
            if error is errors.NoError:
                log.info("created the topic %s", name)
            elif error is not errors.TopicAlreadyExistsError:
                reason = reply["error_message"] or error.__name__
                raise BrokerError(f"the topic {name} is missing and cannot be created: {reason}")
        if name not in self._known:
            self._await(name, 1)

    def first_offset(self, partition: Any) -> int:
        found = self._admin.list_partition_offsets({partition: OffsetSpec.EARLIEST})
        return int(found[partition].offset)

    def check(self) -> None:
        """Raise if the broker is silent, which a consumer cannot tell from an idle topic."""
        now = self._describe(list(self._known))
        for name, topic in self._known.items():
            if now.get(name) != topic:
                raise BrokerError(f"the topic {name} was deleted or given more partitions")

    def _shape(self, name: str) -> dict[str, Any]:
        if name == self._settings.precedents:
            # Without the lag, a quiet topic would keep a forgotten message for ever.
            configs = {"cleanup.policy": "compact", "max.compaction.lag.ms": str(WEEK_MS), **ROOMY}
            return {"num_partitions": 1, "configs": configs}
        if name == self._settings.ledger:
            configs = {"cleanup.policy": "delete", "retention.ms": str(WEEK_MS), **ROOMY}
            partitions = self[self._settings.input_topic].partitions
            return {"num_partitions": partitions, "configs": configs}
        return {}

    def _await(self, name: str, partitions: int) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (topic := self._describe([name]).get(name)) or topic.partitions < partitions:
            if time.monotonic() > deadline:
                raise BrokerError(f"the topic {name} needs at least {partitions} partitions")
            time.sleep(0.05)
        self._known[name] = topic

    def _describe(self, names: list[str]) -> dict[str, Topic]:
        found = {}
        for topic in self._admin.describe_topics(names):
            name, error = topic["name"], errors.for_code(topic["error_code"])
            if error is errors.NoError:
                found[name] = Topic(str(topic["topic_id"] or name), len(topic["partitions"]))
            elif error is not errors.UnknownTopicOrPartitionError:
                raise BrokerError(f"cannot use the topic {name}: {error.__name__}")
        return found
