"""The incidents that touch an audited period, each marked where it lies outside."""

from dataclasses import dataclass
from typing import Any

from monitor.report.audit.data import AuditData
from monitor.report.audit.failures import is_of_the_period
from monitor.report.json_results import subject_fields
from monitor.report.tables import incidents_of
from monitor.results import Incident, VersionResult
from monitor.windows import LATEST


@dataclass(frozen=True, eq=False)
class PlacedIncident:
    version: VersionResult
    incident: Incident
    began_before: bool
    lasted_beyond: bool
    counts: bool  # towards the verdict

    @property
    def label(self) -> str:
        if self.version.shadow:
            return "shadow"
        return "breach" if self.counts else "earlier" if self.incident.pages and self.began_before else "warning"

    def as_json(self) -> dict[str, Any]:
        marks = {"began_before_period": self.began_before, "lasted_beyond_period": self.lasted_beyond}
        return {"version": self.version.version} | subject_fields(self.incident) | marks


def placed_incidents(evidence: AuditData, *, has_failed: bool) -> list[PlacedIncident]:
    bounds = evidence.result.config.calendar.windows_starting_in(evidence.period.bounds)
    return [
        PlacedIncident(
            version,
            one,
            began_before=one.since < bounds.start,
            lasted_beyond=bounds.end < min(one.cleared or LATEST, evidence.period.now),
            counts=has_failed and one.pages and not version.shadow and is_of_the_period(evidence, one),
        )
        for version, one in incidents_of(evidence.result.versions)
    ]
