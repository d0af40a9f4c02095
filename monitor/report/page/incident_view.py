"""The view of one incident: what fell, where, since when, and what to run."""

from dataclasses import dataclass
from functools import cached_property

from monitor.report.page import signals
from monitor.report.page.choice import Choice
from monitor.report.page.counts import Period
from monitor.report.page.details import Details
from monitor.report.page.incidents import ListedIncident
from monitor.report.plots import Plot
from monitor.stats.counts import COUNTED
from monitor.windows import LATEST


@dataclass(frozen=True, eq=False)
class IncidentView:
    listed: ListedIncident

    @cached_property
    def details(self) -> Details:
        result, incident = self.listed.result, self.listed.incident
        class_index = None if incident.class_name is None else result.config.classes.index(incident.class_name)
        return Details(
            Choice(result, self.listed.version, class_index, self.listed.span, segment=incident.segment), incident
        )

    @property
    def plot(self) -> Plot | None:
        """The chart of the incident's metric or input. None for a segment, whose chart is in the segments section."""
        incident, details = self.listed.incident, self.details
        if incident.column is not None:
            return signals.input_plot(details.choice, incident.column, self.listed.span)
        if incident.segment or not details.timelines:
            return None
        timeline = details.timelines[details.charted_classes[0]]
        if incident.kind == "output":
            return timeline.plot("predicted_share")
        return timeline.plot("calibration_drift" if incident.metric == "calibration" else incident.metric)

    @property
    def versions_at_fault(self) -> list[ListedIncident]:
        """The matching incidents of single versions, if another version was live at the time and had none."""
        listed = self.listed
        serving = [
            one
            for one in listed.result.versions[1:]
            if not one.shadow and len(one.windows.starting_between(*listed.span))
        ]
        found = [
            ListedIncident(listed.result, version, one)
            for version in serving
            for one in version.incidents
            if one.about == listed.incident.about
            and one.since < listed.span.end
            and (one.cleared or LATEST) > listed.span.start
        ]
        return found if len({one.version for one in found}) < len(serving) else []

    @property
    def in_all(self) -> Period | None:
        """Totals over the final windows of a closed incident. Its message covers only the windows that raised it."""
        incident = self.listed.incident
        if self.listed.is_open or incident.segment or incident.metric not in COUNTED:
            return None
        return (
            self.details.by_stage.at_stage("final") if self.listed.span != (incident.since, incident.raised) else None
        )

    @property
    def other_open_incidents(self) -> list[ListedIncident]:
        whole = Details(Choice(self.listed.result, self.listed.result.versions[0]))
        return [one for one in whole.incidents if one.is_open and one.link != self.listed.link]
