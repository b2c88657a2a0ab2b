"""The feedback and precedent topics, all of which every replica reads."""

from collections import Counter
from typing import Any

from kafka import TopicPartition

from metasift.config.kafka import Kafka
from metasift.daemon.kafka.source import Source
from metasift.daemon.kafka.topics import Topics


class Follower(Source):
    """It belongs to no group: only the store knows how far it has read."""

    def __init__(
        self,
        consumer: Any,
        topics: Topics,
        counts: Counter[str],
        settings: Kafka,
        stored: dict[str, int],
    ) -> None:
        super().__init__(consumer, topics, counts)
        precedents, feedback = (
            [TopicPartition(name, number) for number in range(topics[name].partitions)]
            for name in (settings.precedents, settings.feedback_topic)
        )
        consumer.assign(precedents + feedback)
        for partition in precedents + feedback:
            if (offset := stored.get(self.name(partition))) is not None:
                consumer.seek(partition, offset)
                self.expected[partition] = offset
        # Precedents come first: they settle most of the feedback, which would otherwise wait.
        consumer.pause(*feedback)
        self._backlogs = [consumer.end_offsets(precedents), consumer.end_offsets(feedback)]

    def caught_up(self) -> bool:
        """Whether every label that was there at the start has been fetched."""
        while self._backlogs:
            for partition, end in self._backlogs[0].items():
                position = self.position(partition)
                if position is None or position < end:
                    return False
            del self._backlogs[0]
            self.consumer.resume(*self.consumer.paused())
        return True
