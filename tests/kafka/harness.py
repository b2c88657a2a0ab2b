"""A user's side of a deployment: its own topics, a producer, and ways to see what came out."""

import json
import uuid
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.admin import ConfigResource
from kafka.errors import KafkaError

from metasift.storage.store import Store
from tests.daemon.harness import wait_for

PATIENCE = 120


class Stream:
    """Topics are named by role here; on the broker each name has this stream's prefix."""

    def __init__(self, broker, partitions=1):
        self.broker, self.group = broker, f"t{uuid.uuid4().hex[:8]}"
        self._options = {"bootstrap_servers": broker.address(), "reconnect_backoff_max_ms": 300}
        self._clients = ExitStack()
        self._readers = {}
        self.admin = self._clients.enter_context(KafkaAdminClient(**self._options))
        self.producer = self.new_producer()
        self.create("messages", partitions)
        self.create("feedback")
        self.create("decisions")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._clients.close()

    def topic(self, role):
        return f"{self.group}-{role}"

    def settings(self, **more):
        kafka = {
            "bootstrap_servers": [self.broker.address()],
            "group": self.group,
            "input_topic": self.topic("messages"),
            "feedback_topic": self.topic("feedback"),
            "output_topic": self.topic("decisions"),
            "precedent_topic": self.topic("precedents"),
            "ledger_topic": self.topic("ledger"),
            "session_seconds": 3,
        }
        return {f"kafka.{name}": value for name, value in (kafka | more).items()}

    def settings_file(self, path, **more):
        lines = [f"{name} = {json.dumps(value)}" for name, value in self.settings(**more).items()]
        path.write_text("\n".join(lines))
        return path

    def new_producer(self, **options):
        producer = KafkaProducer(**self._options, **{"linger_ms": 5, **options})
        self._clients.callback(producer.close, 1)
        return producer

    def new_consumer(self, **options):
        options = {"fetch_max_wait_ms": 100, "auto_offset_reset": "earliest", **options}
        return self._clients.enter_context(KafkaConsumer(**self._options, **options))

    def create(self, role, partitions=1, configs=None):
        shape = {"num_partitions": partitions, "configs": configs or {}}
        self.admin.create_topics({self.topic(role): shape}, wait_for_metadata=True)

    def delete(self, role):
        self.admin.delete_topics([self.topic(role)])
        wait_for(lambda: self.topic(role) not in self.admin.list_topics(), PATIENCE)
        self._readers.pop(role, None)

    def configure(self, role, configs):
        self.admin.alter_configs([ConfigResource("topic", self.topic(role), configs)])

    def post(self, role, value, producer=None, **options):
        """Send without waiting. An object goes as JSON, keyed by its id."""
        key = b"key"
        if isinstance(value, dict):
            key, value = str(value.get("id")).encode(), json.dumps(value).encode()
        return (producer or self.producer).send(self.topic(role), value, **{"key": key, **options})

    def send(self, role, values, producer=None, **options):
        futures = [self.post(role, value, producer, **options) for value in values]
        return [future.get(PATIENCE) for future in futures]

    def owned_by(self, daemon):
        """The input partitions that a daemon reads."""
        partitions = status(daemon)["partitions"]
        return [name for name in partitions if name.startswith(self.topic("messages"))]

    def poll(self, role, wait_ms=50):
        """Every record of the topic that has been fetched so far."""
        if role not in self._readers:
            wait_for(lambda: self.topic(role) in self.admin.list_topics(), PATIENCE)
            consumer = self.new_consumer()
            consumer.assign(self.partitions(role))
            self._readers[role] = consumer, []
        consumer, records = self._readers[role]
        for batch in consumer.poll(wait_ms, max_records=50_000).values():
            records += batch
        return records

    def read(self, role, count=0):
        """The whole topic, once it has at least `count` records."""
        wait_for(lambda: len(self.poll(role)) >= count, PATIENCE)
        consumer, records = self._readers[role]
        for partition, end in consumer.end_offsets(list(consumer.assignment())).items():
            while consumer.position(partition) < end:
                self.poll(role)
        return list(records)

    def decisions(self, count=0):
        return [json.loads(record.value) for record in self.read("decisions", count)]

    def versions(self):
        """The different decisions published for each id."""
        found = defaultdict(set)
        for record in self.read("decisions"):
            found[json.loads(record.value)["id"]].add(record.value)
        return found

    def partitions(self, role):
        (topic,) = self.admin.describe_topics([self.topic(role)])
        return [TopicPartition(topic["name"], n) for n in range(len(topic["partitions"]))]

    def committed(self):
        """The sum of the group's offsets."""
        while True:
            with suppress(KafkaError):  # until the broker has made its offsets topic
                offsets = self.admin.list_group_offsets({self.group: None})[self.group]
                return sum(max(0, each.offset) for each in offsets.values())

    def wait_committed(self, total):
        wait_for(lambda: self.committed() == total, PATIENCE)

    def rewind(self, offset=0):
        """What `kafka-consumer-groups --reset-offsets` does."""
        offsets = dict.fromkeys(self.partitions("messages"), OffsetAndMetadata(offset))
        self.admin.alter_group_offsets(self.group, offsets)
        assert self.committed() == offset * len(offsets)


def query(folder, sql):
    with Store.reader(Path(folder) / "state") as store:
        return store.execute(sql).fetchall()


def labels(folder):
    """The label that stands for each id in a replica's store."""
    return dict(query(folder, "SELECT id, label FROM precedents"))


def history(folder):
    """Each stored message's id with the labels it has had, in order."""
    found = defaultdict(list)
    sql = """SELECT d.seq, id, l.label FROM labels AS l JOIN decisions AS d ON d.seq = decision
             ORDER BY l.seq"""
    for seq, id_, label in query(folder, sql):
        found[seq, id_].append(label)
    return [(id_, given) for (_, id_), given in found.items()]


def problem(daemon, text):
    """Wait until /readyz fails with `text` in its reason."""

    def answer():
        reply = daemon.client.get("/readyz")
        return reply.status_code == 503 and text in reply.text and reply.text

    return wait_for(answer, PATIENCE)


def status(daemon):
    return daemon.client.get("/v1/status").json()["parts"]["kafka"]


def metric(daemon, series):
    lines = daemon.client.get("/metrics").text.splitlines()
    return next((float(ln.split()[-1]) for ln in lines if ln.startswith(f"{series} ")), None)


def eventually(condition):
    return wait_for(condition, PATIENCE)
