"""What an audit was made from, and by what, so that a signed copy can be checked."""

from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

from monitor.config import Config
from monitor.report.audit.data import AuditData
from monitor.windows import clock, to_datetime


@dataclass(frozen=True)
class Provenance:
    software_version: str
    made_on: str
    windows_csv_sha256: str

    def added_to(self, chapters: list[dict[str, Any]]) -> dict[str, Any]:
        """The whole of findings.json."""
        return asdict(self) | {"models": chapters}


def provenance_of(config: Config, audited: list[AuditData], csv_digest: str) -> Provenance:
    return Provenance(version("recallwatch"), f"{to_datetime(clock(), None):%Y-%m-%d}", csv_digest)
