"""Case-based reasoning: retrieve, reuse, revise, retain."""
