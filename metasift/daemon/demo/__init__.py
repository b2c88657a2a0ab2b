"""A synthetic support desk, and the daemon run on it."""
