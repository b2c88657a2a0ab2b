"""Messages and labels in from Kafka, decisions out. docs/kafka.md gives the commit order."""
