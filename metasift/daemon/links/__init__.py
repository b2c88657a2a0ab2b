"""Websites in the daemon: visits in over HTTP and from Kafka, ranked links and advice out."""
