"""The view of one incident: what fell, where, since when, and what to run."""

from dataclasses import dataclass
from functools import cached_property

from monitor.report.page import signals
from monitor.report.page.choice import Choice
from monitor.report.page.details import Details
from monitor.report.page.incidents import ListedIncident
from monitor.report.plots import Plot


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
        """Of what the incident is about. That of a segment is among the segments."""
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
    def other_open_incidents(self) -> list[ListedIncident]:
        whole = Details(Choice(self.listed.result, self.listed.result.versions[0]))
        return [one for one in whole.incidents if one.is_open and one.link != self.listed.link]
