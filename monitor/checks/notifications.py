"""Which incidents reach a person: one fault is one page, and one drift is one ticket."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from monitor.config import Model
from monitor.results import Incident, VersionResult
from monitor.windows import LATEST, NO_TIME


@dataclass(frozen=True)
class Notification:
    version: str | None
    incident: Incident

    @property
    def key(self) -> tuple[object, ...]:
        """Incidents with one key that overlap in time are one alert. All drift of a class has the same."""
        one = self.incident
        return self.version, one.kind, one.class_name, None if one.kind == "drift" else one.metric, one.segment

    def is_open_at(self, time: int) -> bool:
        return self.incident.raised <= time < (self.incident.cleared or LATEST)


def notified(model: Model, versions: Sequence[VersionResult], time: int = LATEST - 1) -> list[Notification]:
    """The incidents that are open at a time, less those that another alert tells of. Oldest first."""
    every = _in_speaking_order(versions)
    return [
        one
        for position, one in enumerate(every)
        if one.is_open_at(time)
        and not any(_hides(other, one, time) for other in every[:position] if _is_same_fault(other, one))
        and not any(_hides(other, one, time) for other in every if _outweighs(model, other.incident, one.incident))
    ]


def speaks_for_all(version: VersionResult, whole: VersionResult) -> bool:
    """Whether an alert that names this version also tells of an open incident of all versions together."""
    every = [one for one in _in_speaking_order([whole, version]) if one.incident.cleared is None]
    return any(
        one.version is None and other.version is not None and _is_same_fault(other, one)
        for position, one in enumerate(every)
        for other in every[:position]
    )


def _in_speaking_order(versions: Sequence[VersionResult]) -> list[Notification]:
    """The earlier one speaks. At one moment a version does, unless there are several; and all rows before a segment."""
    every = [Notification(version.version, one) for version in versions for one in version.incidents]
    at_once = Counter((one.incident.raised, one.key[1:]) for one in every if one.version is not None)

    def order(one: Notification) -> tuple[int, bool, bool]:
        is_shared = at_once[one.incident.raised, one.key[1:]] > 1
        return one.incident.raised, one.incident.segment is not None, (one.version is None) != is_shared

    return sorted(every, key=order)


def _is_same_fault(earlier: Notification, later: Notification) -> bool:
    """Two versions under a floor are two faults. All versions together, or all rows, see the same one as a part."""
    first, second = earlier.incident, later.incident
    return (
        (first.kind, first.class_name) == (second.kind, second.class_name)
        and (first.metric == second.metric or first.kind == "drift")
        and first.segment in (None, second.segment)
        and (earlier.version, first.segment) != (later.version, second.segment)
        and (earlier.version == later.version or None in (earlier.version, later.version) or first.kind != "floor")
        and earlier.is_open_at(second.raised)
    )


def _outweighs(model: Model, other: Incident, ticket: Incident) -> bool:
    """A page says more than a ticket. Of two classes, the other one's drift mirrors the positive one's."""
    if ticket.kind not in ("drift", "dips"):
        return False
    if other.class_name == ticket.class_name:
        return other.kind == "floor"
    positive = None if model.positive_index is None else model.classes[model.positive_index]
    return ticket.kind == "drift" and other.class_name == positive and other.kind in ("floor", "drift")


def _hides(other: Notification, one: Notification, time: int) -> bool:
    """An incident that merely takes longer to clear is no news, until it has another alarm."""
    return other.is_open_at(time) or (
        other.incident.raised <= time and one.incident.last_alarm <= (other.incident.cleared or 0)
    )


def alerts_of(model: Model, versions: Sequence[VersionResult]) -> list[Notification]:
    """All the alerts that the incidents make, oldest first."""
    log = AlertLog(model)
    log.look([replace(version, retired=False) for version in versions], LATEST)
    return log.alerts


class AlertLog:
    """The alerts that a person would have had, from one look at the results after another."""

    def __init__(self, model: Model) -> None:
        self._model, self._last_look = model, NO_TIME
        self._open: dict[tuple[object, ...], Notification] = {}
        self._closed: list[Notification] = []

    @property
    def alerts(self) -> list[Notification]:
        """Each as its first incident was when it showed, with the times at which the alert began and ended."""
        return sorted([*self._closed, *self._open.values()], key=lambda alert: alert.incident.raised)

    def look(self, versions: Sequence[VersionResult], now: int) -> None:
        """An incident decided by a window that ended since the last look is dated by that window."""
        times = {time for version in versions for one in version.incidents for time in (one.raised, one.cleared)}
        for time in sorted(time for time in times if time and self._last_look < time < now):
            self._observe(notified(self._model, versions, time), time)
        self._observe(notified(self._model, [version for version in versions if not version.retired]), now)
        self._last_look = now

    def _observe(self, firing: list[Notification], time: int) -> None:
        keys = {one.key for one in firing}
        for key in [key for key in self._open if key not in keys]:
            alert = self._open.pop(key)
            self._closed.append(replace(alert, incident=replace(alert.incident, cleared=time)))
        for one in firing:
            self._open.setdefault(one.key, replace(one, incident=replace(one.incident, raised=time, cleared=None)))
