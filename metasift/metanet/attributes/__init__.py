"""Evidence from a message's attributes: a metanetwork, and two models of its numbers."""
