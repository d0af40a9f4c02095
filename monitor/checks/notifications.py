"""Which incidents reach a person: one fault is one page, and one drift is one ticket."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from monitor.config import Model
from monitor.results import DEAD_SCORES, Incident, VersionResult
from monitor.windows import LATEST, NO_TIME


@dataclass(frozen=True)
class Notification:
    version: str | None
    incident: Incident

    @property
    def check(self) -> tuple[str, str | None, str | None]:
        """The check, for grouping alerts.

        All drift of a class counts as one check. So do the output tickets of a class, and all breaks of an input.
        """
        one = self.incident
        is_shared = one.kind in ("drift", "output", "input") and not one.pages
        return one.kind, one.column or one.class_name, None if is_shared else one.metric

    @property
    def key(self) -> tuple[object, ...]:
        """Incidents with one key that overlap in time are one alert."""
        return self.version, self.check, self.incident.segment

    def is_open_at(self, time: int) -> bool:
        return self.incident.raised <= time < (self.incident.cleared or LATEST)


class _Voice:
    """An incident, with the earlier incidents that already reported the same fault when it was raised."""

    def __init__(self, notification: Notification, earlier: list["_Voice"]) -> None:
        self.notification, self.earlier = notification, earlier
        self.covered_until: int = max((other.tells_until for other in earlier), default=NO_TIME)
        # The time until which the fault is reported, by this incident's alert or by an earlier one.
        self.tells_until: int = notification.incident.cleared or LATEST
        if notification.incident.last_alarm <= self.covered_until:
            self.tells_until = min(self.tells_until, self.covered_until)


def notified(model: Model, versions: Sequence[VersionResult]) -> list[Notification]:
    """The open incidents that no other alert already covers, oldest first."""
    return _speaking(model, _voices(model, versions), LATEST - 1)


def speaks_for_all(model: Model, version: VersionResult, whole: VersionResult) -> bool:
    """Whether an alert for this version also covers an open incident of all versions together."""
    return any(
        voice.notification.version is None and other.notification.version is not None and other.tells_until == LATEST
        for voice in _voices(model, [whole, version])
        if voice.notification.incident.cleared is None
        for other in voice.earlier
    )


def _voices(model: Model, versions: Sequence[VersionResult]) -> list[_Voice]:
    voices = []
    telling: defaultdict[tuple[object, ...], list[_Voice]] = defaultdict(list)  # by check and segment
    for one in _in_speaking_order(model, versions):
        segment, raised = one.incident.segment, one.incident.raised
        telling[one.check, segment] = [other for other in telling[one.check, segment] if other.tells_until > raised]
        candidates = (other for part in {None, segment} for other in telling[one.check, part])
        voice = _Voice(
            one, [other for other in candidates if other.tells_until > raised and _covers(other.notification, one)]
        )
        voices.append(voice)
        telling[one.check, segment].append(voice)
    return voices


def _speaking(model: Model, voices: list[_Voice], time: int) -> list[Notification]:
    """The incidents that alert at `time`.

    An incident that outlasts the alert that covered it stays silent until its next alarm.
    """
    begun = [voice for voice in voices if voice.notification.incident.raised <= time]
    speaking = []
    for voice in (voice for voice in begun if voice.notification.is_open_at(time)):
        incident, until = voice.notification.incident, voice.covered_until
        if incident.kind in ("drift", "dips", "output") and not incident.pages:
            louder = (other for other in begun if _outweighs(model, other.notification.incident, incident))
            until = max([until, *(other.tells_until for other in louder)])
        if min(time, incident.last_alarm - 1) >= until:
            speaking.append(voice.notification)
    return speaking


def _in_speaking_order(model: Model, versions: Sequence[VersionResult]) -> list[Notification]:
    """Sorts incidents by which should alert first: the earliest raised, then all rows before a segment.

    In a tie, a single version comes before all versions together. If several versions tie, they come after.
    """
    every = [
        Notification(version.version, live)
        for version in versions
        for one in version.incidents
        if (live := _while_live(model, version, one))
    ]
    at_once = Counter(
        (one.incident.raised, one.check, one.incident.segment) for one in every if one.version is not None
    )

    def order(one: Notification) -> tuple[int, bool, bool]:
        is_shared = at_once[one.incident.raised, one.check, one.incident.segment] > 1
        return one.incident.raised, one.incident.segment is not None, (one.version is None) != is_shared

    return sorted(every, key=order)


def _while_live(model: Model, version: VersionResult, incident: Incident) -> Incident | None:
    """The part of an incident during which its version was live, and not a shadow."""
    for span in sorted(shadow.span for shadow in model.shadow if shadow.version == version.version):
        if span.start < incident.raised <= span.end:
            if version.shadow or span.end >= (incident.cleared or LATEST):
                return None
            incident = replace(incident, raised=span.end, last_alarm=max(incident.last_alarm, span.end))
        elif version.shadow and incident.raised <= span.start < (incident.cleared or LATEST):
            incident = replace(incident, cleared=span.start)
    return incident


def _covers(earlier: Notification, later: Notification) -> bool:
    """Whether `earlier` makes `later` redundant. Pages of two different versions are separate faults.

    Both must be of one check, and `earlier` must be on the same segment or on all rows.
    """
    if earlier.key == later.key:
        return False
    return earlier.version == later.version or None in (earlier.version, later.version) or not later.incident.pages


def _outweighs(model: Model, other: Incident, ticket: Incident) -> bool:
    """Whether `other` makes a ticket redundant.

    A page does so for a ticket of its class. In a binary model, the negative class's drift only mirrors the positive
    class's.
    """
    if other.metric == DEAD_SCORES:
        return True
    if other.kind == "input":  # a broken input explains an output ticket that began at about the same time
        return (
            ticket.kind == "output"
            and other.raised <= ticket.raised
            and abs(other.since - ticket.since) <= model.patience
        )
    if other.class_name == ticket.class_name:
        return other.kind == "floor"
    positive = None if model.positive_index is None else model.classes[model.positive_index]
    if other.class_name is None:  # accuracy is the recall of all classes together
        return other.kind == "floor" and (ticket.kind, ticket.metric) == ("drift", "recall")
    return ticket.kind == "drift" and other.class_name == positive and other.kind in ("floor", "drift")


def alerts_of(model: Model, versions: Sequence[VersionResult]) -> list[Notification]:
    """All the alerts that the incidents make, oldest first."""
    log = AlertLog(model)
    log.look([replace(version, retired=False) for version in versions], LATEST)
    return log.alerts


class AlertLog:
    """Rebuilds the alerts that a person would have received, from successive results."""

    def __init__(self, model: Model) -> None:
        self._model, self._last_look = model, NO_TIME
        self._open: dict[tuple[object, ...], Notification] = {}
        self._closed: list[Notification] = []

    @property
    def alerts(self) -> list[Notification]:
        """Each alert has the details of its first incident, and the times at which the alert began and ended."""
        return sorted([*self._closed, *self._open.values()], key=lambda alert: alert.incident.raised)

    def look(self, versions: Sequence[VersionResult], now: int) -> None:
        """Records the alerts up to `now`. A change since the last look is dated by the window that caused it."""
        times = {time for version in versions for one in version.incidents for time in (one.raised, one.cleared)}
        between = sorted(time for time in times if time and self._last_look < time < now)
        voices = _voices(self._model, versions) if between else []
        for time in between:
            self._observe(_speaking(self._model, voices, time), time)
        self._observe(notified(self._model, [version for version in versions if not version.retired]), now)
        self._last_look = now

    def _observe(self, firing: list[Notification], time: int) -> None:
        keys = {one.key for one in firing}
        for key in [key for key in self._open if key not in keys]:
            alert = self._open.pop(key)
            self._closed.append(replace(alert, incident=replace(alert.incident, cleared=time)))
        for one in firing:
            self._open.setdefault(one.key, replace(one, incident=replace(one.incident, raised=time, cleared=None)))
