"""What a file's name says: whether it holds data, in which format, and in which partition."""

import re
from urllib.parse import unquote

PARQUET = ("parquet", "parq", "pq")
WORKBOOKS = ("xlsx", "xlsm", "xlsb", "xls", "ods")
JSON = ("jsonl", "ndjson", "json")
DELIMITED = ("csv", "tsv", "tab", "psv", "txt")
COMPRESSIONS = {"gz": "gzip", "gzip": "gzip", "bz2": "bz2", "xz": "lzma"}  # by the module that opens them
WILDCARD = re.compile(r"[*?[]")

_UNFINISHED = ("tmp", "temp", "part", "partial", "crdownload", "filepart", "inprogress", "crc", "swp", "lock", "bak")
_DATA = frozenset(PARQUET + WORKBOOKS + JSON + DELIMITED)


def extensions(name: str) -> tuple[str, str]:
    """Those of the format and of the compression, in lower case. Either may be empty."""
    parts = name.rpartition("/")[2].lower().split(".")[1:]
    compression = parts.pop() if parts and parts[-1] in COMPRESSIONS else ""
    return parts[-1] if parts else "", compression


def is_hidden(name: str) -> bool:
    """Whether tools keep this file or folder for themselves, as with _SUCCESS, _temporary and Excel's ~$ locks."""
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def is_data(name: str, *, matched: bool) -> bool:
    """In a folder, a file needs a known extension, or none and a digit as engines write them. A glob may match any."""
    extension = extensions(name)[0]
    if is_hidden(name) or extension in _UNFINISHED or name.endswith(("~", "_COPYING_", "$folder$")):
        return False
    if name.lower().startswith("readme") or ".tmp." in name:
        return False
    if extension in ("md", "yml", "yaml", "ini", "db"):
        return False
    return matched or extension in _DATA or is_unsupported(name) or (not extension and any(map(str.isdigit, name)))


def is_unsupported(name: str) -> bool:
    """Whether it holds rows in a form that is not read. Skipping such a file would lose them in silence."""
    extension = extensions(name)[0]
    is_packed_data = extension in ("zst", "zip", "lz4") and extensions(name.rpartition(".")[0])[0] in _DATA
    return is_packed_data or extension in ("feather", "arrow", "orc", "avro")


def is_remote(name: str) -> bool:
    return name.startswith("s3://")


def partitions(name: str) -> dict[str, str | None]:
    """The columns that folders such as region=eu stand for."""
    pairs = (folder.split("=", 1) for folder in name.split("/")[:-1] if "=" in folder[1:])
    return {unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}
