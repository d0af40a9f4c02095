"""Which incidents reach a person: one fault is one page, and one drift is one ticket."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from monitor.config import Model
from monitor.results import Incident, Kind, VersionResult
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
    """The incidents that are open at a time, less those that another alert already tells of. Oldest first."""
    every = [Notification(version.version, one) for version in versions for one in version.incidents]
    open_ones = sorted((one for one in every if one.is_open_at(time)), key=_precedence)
    troubled = {(one.incident.class_name, one.incident.kind) for one in open_ones}
    found = [one for one in open_ones if not _is_explained(model, one.incident, troubled)]
    return (
        [one for one in found if not any(_stands_for(other, one, time) for other in every)] if versions[1:] else found
    )


def _precedence(one: Notification) -> tuple[int, bool]:
    """The earlier one speaks. Of two at once, the one that names a version."""
    return one.incident.raised, one.version is None


def _is_explained(model: Model, incident: Incident, troubled: set[tuple[str, Kind]]) -> bool:
    if incident.kind not in ("drift", "dips"):
        return False
    name, positive = incident.class_name, model.positive_index
    leading = name if positive is None else model.classes[positive]
    # Of two classes, the other one's drift is the same change seen from its side.
    if incident.kind == "drift" and name != leading and troubled & {(leading, "floor"), (leading, "drift")}:
        return True
    return (name, "floor") in troubled


def _stands_for(other: Notification, one: Notification, time: int) -> bool:
    """A version and all versions together see the same fault."""
    if (other.version is None) == (one.version is None) or other.key[1:] != one.key[1:]:
        return False
    if _precedence(other) > _precedence(one) or not other.is_open_at(one.incident.raised):
        return False
    # All versions together may take a few windows longer to clear, which is no news.
    return other.is_open_at(time) or (one.version is None and other.is_open_at(one.incident.last_alarm))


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
