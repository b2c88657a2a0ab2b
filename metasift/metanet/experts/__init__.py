"""Expert statements: their syntax, their reconciliation, and their use as evidence."""
