"""Files as a Source."""

from collections.abc import Collection
from dataclasses import dataclass

from monitor.config import SourceConfig
from monitor.sources.connection import Connection
from monitor.sources.files.listing import list_source
from monitor.sources.files.opening import open_files
from monitor.sources.files.union import union
from monitor.sources.relation import File, Relation, Request
from monitor.sources.source import Changes, Portion, Unit


@dataclass(frozen=True)
class FileSource:
    config: SourceConfig
    place: str
    timeout: int

    def changes(self, known: Collection[File]) -> Changes:
        # At first, no files are more likely a wrong path than an emptied folder.
        listing = list_source(self.config, self.place, self.timeout, may_be_empty=bool(known))
        files = listing.files
        names = {file.name for file in files}
        return Changes(
            Unit.ALL_FILES if self.config.query else Unit.FILE,
            files,
            changed=[file for file in files if file not in known],
            gone=[file for file in known if file.name not in names],
            warnings=listing.warnings,
        )

    def open(self, db: Connection, request: Request, portion: Portion) -> Relation:
        return open_files(db, self.config, portion, request) if portion.files else union([], request.columns)
