"""Reading what is inside a column: the end of a path, one class's score, or a list of labels."""

from monitor.sources.nested.unpacking import Column, PathSearch, is_nested, read_together, steps_of, unpack

__all__ = ["Column", "PathSearch", "is_nested", "read_together", "steps_of", "unpack"]
