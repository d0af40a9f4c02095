"""Sources behind a URL: rows streamed from a database, or summaries computed on a cluster."""

from monitor.sources.databases.streaming import open_table

__all__ = ["open_table"]
