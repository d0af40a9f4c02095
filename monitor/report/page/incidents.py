"""Incidents as the page lists them, and the keys by which a link finds one again."""

from dataclasses import dataclass
from functools import cached_property

from monitor.analysis.pointers import incident_link, subject_digest
from monitor.refresh import verdicts
from monitor.refresh.snapshot import ModelResult
from monitor.report.tables import incidents_of
from monitor.report.worst_stretch import worst_stretch
from monitor.results import Incident, Subject, VersionResult
from monitor.windows import LATEST, SECOND, Span


@dataclass(frozen=True, eq=False)
class ListedIncident:
    result: ModelResult
    version: VersionResult
    incident: Incident

    @property
    def title(self) -> str:
        return verdicts.describe(self.incident, self.version.version)

    @property
    def is_open(self) -> bool:
        return self.incident.cleared is None and not self.version.retired

    @property
    def level(self) -> str:
        if not self.is_open:
            return "cleared" if self.incident.cleared else "retired"
        if self.version.shadow:
            return "shadow"
        return "breach" if self.incident.pages else verdicts.ticket_level(self.incident)

    @cached_property
    def span(self) -> Span:
        return worst_stretch(self.result.config, self.version, self.incident, self.result.as_of)

    @property
    def link(self) -> str:
        return incident_link(self.result.name, self.version.version, self.incident)


def listed_incidents(result: ModelResult, version: VersionResult) -> list[ListedIncident]:
    """One version's incidents, or every version's if `version` is all together.

    Open ones come first, then pages before tickets, then the newest.
    """
    versions = result.versions if version.version is None else [version]
    twins = {_dated(one) for one in version.incidents}
    return [
        ListedIncident(result, of, one)
        for of, one in incidents_of(versions)
        if of is version or _dated(one) not in twins
    ]


def open_incident(result: ModelResult, version: VersionResult, check: Subject) -> ListedIncident | None:
    """The one behind a check that is in breach."""
    of = result.versions[0] if check.kind == "input" else version
    found = (one for one in reversed(of.incidents) if one.cleared is None and one.about == check.about)
    return next((ListedIncident(result, of, one) for one in found), None)


def find_incident(result: ModelResult, key: str) -> ListedIncident | None:
    """Late labels can move an incident's start, so this matches on its subject and on an approximate time."""
    digest, _, seconds = key.partition("-")
    try:
        since = int(seconds) * SECOND
    except ValueError:
        return None
    found = [
        ListedIncident(result, version, one)
        for version in result.versions
        for one in version.incidents
        if subject_digest(version.version, one) == digest
        and one.since - result.config.patience - (one.raised - one.since) <= since < (one.cleared or LATEST)
    ]
    return min(found, key=lambda one: abs(one.incident.since - since), default=None)


def _dated(incident: Incident) -> tuple[object, ...]:
    return incident.about, incident.since, incident.raised, incident.cleared, incident.message
