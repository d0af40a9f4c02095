"""From columns of any DuckDB type to the times, numbers and keys of a Relation."""

from monitor.sources.casts.typed import typed_relation

__all__ = ["typed_relation"]
