"""A bare loop that copies records between two topics, and prints the CPU-seconds that took."""

import sys
import time

from kafka import KafkaConsumer, KafkaProducer

TUNED_CONSUMER = {"max_poll_records": 4000, "metrics_enabled": False}
TUNED_PRODUCER = {
    "linger_ms": 500,
    "batch_size": 2**18,
    "enable_idempotence": False,
    "metrics_enabled": False,
}


def copy(address: str, source: str, target: str, count: int, tuned: bool) -> float:
    consumer = KafkaConsumer(
        source,
        bootstrap_servers=address,
        group_id=source,
        auto_offset_reset="earliest",
        **(TUNED_CONSUMER if tuned else {}),
    )
    producer = KafkaProducer(bootstrap_servers=address, **(TUNED_PRODUCER if tuned else {}))
    producer.partitions_for(target)
    with consumer, producer:
        start = time.process_time()
        while count > 0:
            for records in consumer.poll(100).values():
                for record in records:
                    producer.send(target, record.value, record.key)
                count -= len(records)
        producer.flush()
        return time.process_time() - start


if __name__ == "__main__":
    address, source, target, count, settings = sys.argv[1:]
    print(copy(address, source, target, int(count), settings == "tuned"))
