"""Folders in which Spark records which parts count. The others are from jobs that failed, go on, or were replaced."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import unquote

from monitor.errors import SourceError
from monitor.sources.storage import Folder, Storage, base_name

STREAM_LOG = "_spark_metadata"

_STARTED, _COMMITTED = "_started_", "_committed_"
_JOB = re.compile(r"-tid-(\d+)")
_STREAM_BATCH = re.compile(r"(\d+)(\.compact)?")


@dataclass(frozen=True)
class VoidParts:
    uncommitted: Collection[str] = ()
    replaced: Collection[str] = ()


def void_parts(storage: Storage, name: str, folder: Folder, place: str) -> VoidParts:
    """By the markers that Databricks writes beside the parts: _started_<job>, and _committed_<job> with their list."""
    markers = [file for file in folder.files if file.startswith((_STARTED, _COMMITTED))]
    if not markers:
        return VoidParts()
    commits = [marker for marker in markers if marker.startswith(_COMMITTED)]
    added: dict[str, set[str]] = {}
    replaced: set[str] = set()
    for marker, content in zip(commits, storage.read([f"{name}/{marker}" for marker in commits]), strict=True):
        with _understanding(f"{name}/{marker}", place):
            commit = json.loads(content or "{}")
            replaced.update(commit.get("removed", ()))
            if "added" in commit:
                added[marker.removeprefix(_COMMITTED)] = set(commit["added"])
    started = {marker.removeprefix(_STARTED) for marker in markers if marker.startswith(_STARTED)}
    open_jobs = {job for job in started if _COMMITTED + job not in folder.files}
    uncommitted = set()
    for part in folder.files.difference(replaced, *added.values()):
        if job := _JOB.search(part):
            if job[1] in open_jobs or job[1] in added:  # a committed job leaves out the parts of its failed tasks
                uncommitted.add(part)
        elif open_jobs and part.startswith("part-"):
            raise SourceError(
                f"{place}: {name} has {_STARTED}{min(open_jobs)} but no {_COMMITTED}{min(open_jobs)}, so {part} may "
                "be from a Spark job that has not finished. If the job failed, remove its parts and that marker."
            )
    return VoidParts(uncommitted, replaced)


def streamed_parts(storage: Storage, name: str, place: str) -> set[str]:
    """The parts that a streaming query has committed to a folder. Their base names are unique."""
    log = f"{name}/{STREAM_LOG}"
    batches = [found for file in storage.folder(log).files if (found := _STREAM_BATCH.fullmatch(file))]
    first = max((int(batch[1]) for batch in batches if batch[2]), default=0)  # it repeats all before it
    names = [f"{log}/{batch[0]}" for batch in batches if int(batch[1]) >= first]
    with _understanding(log, place):
        entries = [json.loads(line) for content in storage.read(names) for line in content.splitlines()[1:]]
        return {unquote(base_name(entry["path"])) for entry in entries if entry["action"] == "add"}


@contextmanager
def _understanding(name: str, place: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError):
        raise SourceError(f"{place}: {name} is damaged, so it is unknown which of Spark's parts count.") from None
