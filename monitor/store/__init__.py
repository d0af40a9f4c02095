"""The state: stored windows and the event log, in SQLite or PostgreSQL."""

from monitor.store.reader import ModelState, read_state

__all__ = ["ModelState", "read_state"]
