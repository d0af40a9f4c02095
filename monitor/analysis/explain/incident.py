"""The incident that an explanation starts from."""

from dataclasses import dataclass

from monitor.analysis.asking import class_asked_for
from monitor.analysis.inquiry import Inquiry
from monitor.results import DEAD_SCORES, Incident

_URGENCY = ("floor", "output", "input", "drift", "ceiling", "dips")


@dataclass(frozen=True)
class Alarm:
    incident: Incident
    version: str | None


def alarms_of(inquiry: Inquiry) -> list[Alarm]:
    """Those open at the end of the period, and those that began in it. The most urgent first."""
    result, scope, model = inquiry.result_at_end, inquiry.scope, inquiry.result.config
    asked = None if scope.class_name is None else model.classes[class_asked_for(model, scope.class_name)]
    positive = None if model.positive_index is None else model.classes[model.positive_index]

    def concerns(one: Incident, is_retired: bool) -> bool:
        is_open = not is_retired and (one.cleared is None or one.cleared > result.as_of)
        if scope.start is not None:
            is_open = (is_open and (one.pages or one.last_alarm > scope.start)) or one.since >= scope.start
        return is_open and (asked is None or one.class_name in (None, asked))

    alarms = [
        Alarm(one, version.version)
        for version in result.versions
        if (version.version == scope.version if scope.version is not None else not version.shadow)
        for one in version.incidents
        if concerns(one, version.retired and scope.version is None)
    ]

    def rank(alarm: Alarm) -> tuple[object, ...]:
        one = alarm.incident
        versions = {other.version for other in alarms if _subject(other.incident) == _subject(one)} - {None}
        # What one version alone has is about that version. What several have is about them all.
        is_aptest = (alarm.version is not None) == (len(versions) == 1)
        urgency = one.metric != DEAD_SCORES, _URGENCY.index(one.kind)
        is_mirror = one.metric == "calibration" and one.class_name != positive  # of two classes, each has the other's
        return *urgency, one.segment is not None, one.metric != "recall", is_mirror, not is_aptest, -one.raised

    return sorted(alarms, key=rank)


def _subject(one: Incident) -> tuple[object, ...]:
    return one.kind, one.class_name, one.metric, one.segment
