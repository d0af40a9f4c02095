"""Sources behind a URL, whose rows are streamed from a database."""

from monitor.sources.databases.streaming import DatabaseSource

__all__ = ["DatabaseSource"]
