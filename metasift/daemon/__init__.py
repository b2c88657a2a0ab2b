"""The service: HTTP, Kafka, metrics, dashboard, lifecycle."""
