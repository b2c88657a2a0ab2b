"""What comes in and what goes out: messages, feedback, decisions, and their features."""
