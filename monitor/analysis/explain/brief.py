"""What an explanation is about, and the rows that it has to go by."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from monitor.analysis.asking import models_to_analyse
from monitor.analysis.explain.columns import choose_columns, columns_to_read
from monitor.analysis.explain.ground import Ground
from monitor.analysis.explain.incident import alarm_named, alarms_of
from monitor.analysis.inquiry import Inquiry
from monitor.analysis.sample import Sample
from monitor.results import Check
from monitor.windows import LATEST


class Brief:
    """What was not asked for comes from the incident: the class, the version and the segment."""

    def __init__(self, inquiry: Inquiry, columns: Sequence[str], incident_name: str | None) -> None:
        self.inquiry, self.scope, self.now = inquiry, inquiry.scope, inquiry.result_at_end.as_of
        self.alarms = alarms_of(inquiry)
        if incident_name is not None:
            self.alarms.insert(0, alarm_named(inquiry, incident_name))
        self.alarm = next(iter(self.alarms), None)
        self.incident = self.alarm.incident if self.alarm else None
        self.version = self.alarm.version if self.alarm and self.scope.version is None else self.scope.version
        self.class_name = self.scope.class_name or (self.incident.class_name if self.incident else None)
        self.models = models_to_analyse(inquiry.result, replace(self.scope, class_name=self.class_name))
        self.cases_of = inquiry.read(columns_to_read(self.models[0], columns))
        self.cases = self.cases_of(self.models[0])
        self.ground = Ground.of(inquiry, self.models[0], self.cases, self.version)
        self.columns = choose_columns(self.models[0], columns, self.cases)
        self.segment = self.incident.segment if self.incident else None
        if self.segment and not len(self.ground.within(self.segment).rows):  # such as the folded "(other)"
            self.segment = None

    @property
    def checks(self) -> list[Check]:
        """Of its version, at the end of the period."""
        versions = self.inquiry.result_at_end.versions
        return [check for own in versions if own.version == self.version for check in own.checks]

    @property
    def spared_version(self) -> str | None:
        if self.incident is None or self.version is None:
            return None
        about, since = self.incident.about, self.incident.since
        spared = (
            other.version
            for other in self.inquiry.result_at_end.active_versions[1:]
            if other.version != self.version
            and (other.windows.end > since).any()
            and not any(one.about == about and one.cleared is None for one in other.incidents)
        )
        return next(spared, None)

    def unscored(self, ground: Ground, *, to_the_newest: bool = False) -> Iterator[Sample]:
        """The rows without a score, if there are any."""
        if (unscored := self.cases.unscored) is not None:
            version = ground.rows.scope.version
            wanted = unscored.rows.time < (LATEST if self.scope.end is None or to_the_newest else self.scope.end)
            wanted &= unscored.are_of(version)
            yield Sample.where(ground.rows.model, unscored, wanted, self.scope)
