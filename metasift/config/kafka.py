"""Topics to read and write, and how to reach the brokers."""

from metasift.config.section import Section


class Kafka(Section, frozen=True):
    bootstrap_servers: tuple[str, ...] = ()
    group: str = "metasift"
    input_topic: str = "messages"
    feedback_topic: str = "feedback"
    output_topic: str = "decisions"
