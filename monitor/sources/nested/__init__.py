"""Reading what is inside a column: the end of a path, one class's score, or a list of labels."""

from monitor.sources.nested.unpacking import PathSearch, SourceColumn, is_nested, read_together, steps_of, unpack

__all__ = ["PathSearch", "SourceColumn", "is_nested", "read_together", "steps_of", "unpack"]
