"""Files, folders, globs, S3 and DataFrames as a Relation."""

from monitor.sources.files.listing import changed_under_a_view, list_files
from monitor.sources.files.opening import StillWriting, open_files
from monitor.sources.files.source import FileSource

__all__ = ["FileSource", "StillWriting", "changed_under_a_view", "list_files", "open_files"]
