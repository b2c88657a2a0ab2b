"""The dashboard: its page, its history, and the report that shares its charts."""
