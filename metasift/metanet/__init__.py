"""Probability only: networks, metanetworks, the streaming levels and expert statements."""
