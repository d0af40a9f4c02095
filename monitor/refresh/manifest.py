"""The files of a source as last read, from which a refresh chooses those to open."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from monitor.engine.time_index import TimeIndex
from monitor.sources.relation import File, Relation
from monitor.tables import Ints

WHOLE = 0  # the serial of a source that is not read file by file: a database, or a query


@dataclass(frozen=True, eq=False)
class Manifest:
    serials: Mapping[File, int] = field(default_factory=dict)  # a file that changes gets a new one
    malformed: Mapping[int, int] = field(default_factory=dict)  # lines, by serial
    unsettled: frozenset[int] = frozenset()

    def listing(self, files: Sequence[File]) -> "Manifest":
        """The manifest of these files, before any is read."""
        unused = 1 + max(self.serials.values(), default=WHOLE)
        serials = {file: self.serials.get(file, unused + index) for index, file in enumerate(files)}
        listed = set(serials.values())
        return Manifest(serials, {serial: lines for serial, lines in self.malformed.items() if serial in listed})

    def due(self, before: "Manifest", now: int, *censuses: TimeIndex) -> set[int]:
        """Files that are new, changed, were half written, or hold rows whose time has come."""
        listed = set(self.serials.values())
        again = before.unsettled.union(*(census.files_due(now) for census in censuses))
        return (listed - set(before.serials.values())) | (listed & again)

    def files(self, serials: set[int]) -> list[File]:
        """Never empty for a source of files, since its columns have to be known."""
        return [file for file, serial in self.serials.items() if serial in serials] or list(self.serials)[-1:]

    def serials_of(self, opened: Sequence[File], by_file: bool) -> Ints:
        """By a relation's `file`."""
        return np.array([self.serials[file] if by_file else WHOLE for file in opened] or [WHOLE])

    def after_reading(self, relation: Relation, serials: Ints) -> "Manifest":
        malformed = dict(self.malformed) | dict.fromkeys(serials.tolist(), 0)
        for file, lines in relation.malformed.items():
            malformed[int(serials[file])] += lines
        found = {serial: lines for serial, lines in malformed.items() if lines}
        return Manifest(self.serials, found, frozenset(int(serials[file]) for file in relation.unsettled))

    def updated(self, known: TimeIndex, fresh: TimeIndex, opened: Ints) -> TimeIndex:
        """A census without the files that are gone, and with those just read counted afresh."""
        if not self.serials:  # a database was read from some time on only
            return known.merged(fresh)
        return known.of_files(set(self.serials.values()) - set(opened.tolist())).merged(fresh)
