"""From columns of any DuckDB type to the times, numbers and keys of a Relation."""
