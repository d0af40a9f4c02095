"""Looks for changed inputs: in all rows, among the tickets, and in the version or the segments that fell."""

from dataclasses import replace

from monitor.analysis.explain.brief import Brief
from monitor.analysis.explain.changed_inputs import (
    ChangedInput,
    broken_inputs,
    drifted_inputs,
    profiles_by_column,
    ranked,
)
from monitor.analysis.explain.falls import Fall, finest_calendar
from monitor.analysis.explain.ground import Ground
from monitor.analysis.explain.leads import Lead, most_fallen
from monitor.stats.profiles import Profiles
from monitor.windows import WEEK


class InputSearch:
    def __init__(self, brief: Brief) -> None:
        self._brief, self._model = brief, brief.ground.rows.model
        self._profiles = self._profiles_of(brief.ground)
        self.breaks = self._breaks_in(self._profiles)  # of all rows, at any time
        self.breaks += self._ticketed()

    def changed(self, lead: Lead, fall: Fall | None) -> tuple[ChangedInput, ...]:
        """Those that last, and those of the period or the fall. The likeliest cause comes first."""
        brief = self._brief
        start = brief.scope.start if brief.scope.start is not None else fall.since if fall else None

        def counts(one: ChangedInput) -> bool:
            is_current = one.until is None or (start is not None and one.until > start)
            return (is_current and one.since >= lead.search.earliest) or bool(brief.alarm and brief.alarm.is_on(one))

        changed = list(filter(counts, self.breaks))
        own: list[ChangedInput] = []  # an input may be broken in a version or a segment alone
        if lead.segment is not None or lead.ground.rows.scope.version != brief.version:
            own += self._breaks_within(lead.ground, lead.segment)
        if lead.segment is None and fall is not None:
            for segment in most_fallen(lead.ground, fall, brief.columns.searched):
                own += [one for one in self._breaks_within(lead.ground, segment) if abs(one.since - fall.since) <= WEEK]
        for one in filter(counts, own):
            if all(one.column != other.column for other in changed):
                changed.append(one)
        if fall is not None and not fall.contrast.before.sample.offline:
            changed += drifted_inputs(self._profiles, fall)
        return ranked(changed, lead.ground.rows, brief.columns.inputs, lead.class_index)

    def _profiles_of(self, ground: Ground) -> dict[str, Profiles]:
        """With the rows that have no score, since a broken input may be why."""
        brief = self._brief
        parts = [replace(ground.rows, cases=brief.cases), *(brief.unscored(ground) if ground is brief.ground else ())]
        return profiles_by_column(parts, brief.columns.inputs)

    def _breaks_in(self, profiles: dict[str, Profiles]) -> list[ChangedInput]:
        return list(broken_inputs(profiles, finest_calendar(self._model), self._model, self._brief.now))

    def _breaks_within(self, ground: Ground, segment: tuple[str, str] | None) -> list[ChangedInput]:
        profiles = self._profiles_of(ground if segment is None else ground.within(segment))
        return [replace(one, segment=segment) for one in self._breaks_in(profiles)]

    def _ticketed(self) -> list[ChangedInput]:
        """Those that the rows at hand do not show. A ticket rests on another sample of them."""
        brief = self._brief
        columns = {
            alarm.incident.column
            for alarm in brief.alarms
            if alarm.incident.column in brief.columns.inputs and not any(map(alarm.is_on, self.breaks))
        }
        stored = {name: own for name, own in brief.inquiry.result.versions[0].profiles.items() if name in columns}
        return list(broken_inputs(stored, self._model.calendar, self._model, brief.now))
