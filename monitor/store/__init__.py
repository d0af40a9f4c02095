"""The state: stored windows and the event log, in SQLite or PostgreSQL."""
