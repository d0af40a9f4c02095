"""From columns of any DuckDB type to the times, numbers and keys of a Relation."""

from monitor.sources.casts.tables import typed_relation

__all__ = ["typed_relation"]
