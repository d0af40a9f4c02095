"""What a file's name says: whether it holds data, in which format, and in which partition."""

import re
from urllib.parse import unquote

PARQUET = ("parquet", "parq", "pq")
WORKBOOKS = ("xlsx", "xlsm", "xlsb", "xls", "ods")
JSON = ("jsonl", "ndjson", "json")
DELIMITED = ("csv", "tsv", "tab", "psv", "txt")
CODECS = {  # by extension
    "gz": "gzip",
    "gzip": "gzip",
    "deflate": "gzip",  # Arrow reads a zlib stream with the same codec
    "bz2": "bz2",
    "xz": "xz",
    "zst": "zstd",
    "zstd": "zstd",
    "lz4": "lz4",
    "snappy": "snappy",
}
WILDCARD = re.compile(r"[*?[]")

_DATA = frozenset(PARQUET + WORKBOOKS + JSON + DELIMITED)
_UNSUPPORTED = ("feather", "arrow", "arrows", "ipc", "orc", "avro")
_UNFINISHED = ("tmp", "temp", "part", "partial", "crdownload", "filepart", "inprogress", "crc", "swp", "lock")
_NOTES_AND_SETTINGS = ("md", "yml", "yaml", "ini", "db")
# What rotation and sharding put after an extension: .1, .2026-01-31_08, -20260131 or -00000-of-00002.
_SERIAL = re.compile(r"(\.[a-z][a-z0-9]*)[._-]\d(?:[\d._:tz-]|of)*(?=\.[a-z]|$)")


def extensions(name: str) -> tuple[str, str]:
    """Those of the format and of the compression, in lower case. Either may be empty."""
    stem, *parts = _SERIAL.sub(_known_extension, name.rpartition("/")[2].lower()).split(".")
    compression = parts.pop() if parts and parts[-1] in CODECS else ""
    if stem == "prediction" and parts and parts[-1].startswith("results"):  # of Vertex AI's batch prediction
        return "jsonl", compression
    return parts[-1] if parts else "", compression


def _known_extension(found: re.Match[str]) -> str:
    extension = found[1].removeprefix(".")
    return found[1] if extension in _DATA or extension in CODECS else found[0]


def is_hidden(name: str) -> bool:
    """Whether tools keep this file or folder for themselves, as with _SUCCESS, _temporary and Excel's ~$ locks."""
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def is_bookkeeping(name: str) -> bool:
    """Whether it is known to hold no rows, or none yet, so that leaving it out needs no word."""
    return (
        is_hidden(name)
        or extensions(name)[0] in _UNFINISHED + _NOTES_AND_SETTINGS
        or name.endswith(("~", "_COPYING_", "$folder$"))
        or name.lower().startswith(("readme", "prediction.errors"))
        or ".tmp." in name
    )


def is_data(name: str, *, matched: bool) -> bool:
    """In a folder, a file needs a known extension, or none and a digit as engines write them. A glob may match any."""
    extension = extensions(name)[0]
    if is_bookkeeping(name) or extension == "bak":
        return False
    return matched or extension in _DATA or is_unsupported(name) or (not extension and any(map(str.isdigit, name)))


def is_unsupported(name: str) -> bool:
    """Whether it holds rows in a form that is not read. Skipping such a file would lose them in silence."""
    extension = extensions(name)[0]
    return extension in _UNSUPPORTED or (extension == "zip" and extensions(name.rpartition(".")[0])[0] in _DATA)


def partitions(name: str) -> dict[str, str | None]:
    """The columns that folders such as region=eu stand for."""
    pairs = (folder.split("=", 1) for folder in name.split("/")[:-1] if "=" in folder[1:])
    return {unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}
