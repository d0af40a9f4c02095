"""Looks for changed inputs: in all rows, among the tickets, and in the version or the segments that fell."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from monitor.analysis.explain.breaks import broken_inputs, newly_broken
from monitor.analysis.explain.brief import Brief
from monitor.analysis.explain.changed_inputs import (
    ChangedInput,
    distance_between,
    drifted_inputs,
    profiles_by_column,
    ranked,
)
from monitor.analysis.explain.falls import Fall, finest_calendar
from monitor.analysis.explain.ground import Ground
from monitor.analysis.explain.leads import Lead, most_fallen, segments_of
from monitor.analysis.explain.rates import FEWEST_TRIALS, Rate, evenly
from monitor.analysis.explain.renames import only_adds, renamed_inputs
from monitor.analysis.sample import Sample
from monitor.stats.profiles import Profiles
from monitor.tables import Bools
from monitor.windows import DAY, LATEST, WEEK

_MOST_COMPARED = 50_000  # rows
_LEFT_ELSEWHERE = 0.4  # of a change, at most, once the segment that it is in is set aside


class InputSearch:
    def __init__(self, brief: Brief) -> None:
        self._brief, self._model = brief, brief.ground.rows.model
        self._profiles = profiles_by_column(self._parts_of(brief.ground), brief.columns.inputs)
        self.breaks = self._breaks_in(self._parts_of(brief.ground), self._profiles)  # of all rows, at any time
        self.breaks += self._ticketed()
        self.breaks = [replace(one, only_adds=only_adds(brief.ground.rows, one)) for one in self.breaks]

    def changed(self, lead: Lead, fall: Fall | None) -> tuple[ChangedInput, ...]:
        """Those that last, and those of the period or the fall. The likeliest cause comes first."""
        brief, alarm = self._brief, self._brief.alarm
        end = (
            min(alarm.incident.last_alarm, fall.span.end if fall else LATEST) if alarm and alarm.is_history else LATEST
        )
        start = brief.scope.start if brief.scope.start is not None else fall.since if fall else None

        def counts(one: ChangedInput) -> bool:
            is_current = one.until is None or (start is not None and one.until > start)
            if (meant := self._meant_at(one, lead)) is not None:  # then only a fall that came with it speaks against it
                is_current &= fall is not None and one.since < fall.span.end and fall.since < meant + WEEK
            return (is_current and lead.search.earliest <= one.since < end) or bool(alarm and alarm.is_on(one))

        changed = [self._narrowed(one) for one in filter(counts, self.breaks)]
        changed = [one for one in changed if not _are_apart(one.segment, lead.segment)]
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
            changed = _with_renames(changed, renamed_inputs(lead.ground.rows, brief.columns.searched, fall))
            changed += drifted_inputs(self._profiles, fall)
        return ranked(changed, lead.ground.rows, brief.columns.inputs, lead.class_index)

    def _meant_at(self, broken: ChangedInput, lead: Lead) -> int | None:
        """When it was accepted. A fix may have taught the model new values, but not stuck or missing ones."""
        if broken.accepted is not None or broken.change in ("stuck", "missing"):
            return broken.accepted
        fix = min((time for time in self._model.fixes if broken.since - DAY < time < broken.span.end), default=None)
        if fix is None or fix < broken.since + DAY:
            return fix
        is_tried = len(lead.part.history(Rate("recall", lead.class_index)).between(fix)) >= FEWEST_TRIALS
        return fix if is_tried else None

    def _narrowed(self, broken: ChangedInput) -> ChangedInput:
        """As the break of one segment, if the other rows' values have stayed as they were."""
        ground, column = self._brief.ground, broken.column
        rows = ground.rows.between(broken.since - WEEK, min(broken.since + WEEK, broken.span.end))
        rows = rows.take(evenly(len(rows), _MOST_COMPARED))
        values, is_later = rows.column(column), rows.time >= broken.since

        def moved(among: Bools) -> float:
            return distance_between(values[among & ~is_later], values[among & is_later])

        segments = dict(segments_of(rows, [name for name in self._brief.columns.searched if name != column]))
        elsewhere = {segment: moved(~inside) for segment, inside in segments.items()}
        best = min(elsewhere, key=elsewhere.__getitem__, default=None)
        if best is None or elsewhere[best] >= _LEFT_ELSEWHERE * moved(np.ones(len(rows), bool)):
            return broken
        siblings = (inside for segment, inside in segments.items() if _are_apart(segment, best))
        if max(map(moved, siblings), default=0) > moved(segments[best]) / 2:
            return broken
        own = self._breaks_within(ground, best, [column])
        return next((one for one in own if abs(one.since - broken.since) <= WEEK), broken)

    def _parts_of(self, ground: Ground) -> list[Sample]:
        """With the rows that have no score, since a broken input may be why."""
        brief = self._brief
        return [replace(ground.rows, cases=brief.cases), *(brief.unscored(ground) if ground is brief.ground else ())]

    def _breaks_in(self, parts: Sequence[Sample], profiles: dict[str, Profiles]) -> list[ChangedInput]:
        breaks = list(broken_inputs(profiles, finest_calendar(self._model), self._model, self._brief.now))
        known = {one.column for one in breaks if one.until is None and one.accepted is None}
        return breaks + newly_broken(parts, [column for column in profiles if column not in known])

    def _breaks_within(
        self, ground: Ground, segment: tuple[str, str] | None, columns: Sequence[str] = ()
    ) -> list[ChangedInput]:
        part = ground if segment is None else ground.within(segment)
        parts = self._parts_of(part)
        profiles = profiles_by_column(parts, columns or self._brief.columns.inputs)
        breaks = self._breaks_in(parts, profiles)
        return [replace(one, segment=segment, only_adds=only_adds(part.rows, one)) for one in breaks]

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


def _are_apart(one: tuple[str, str] | None, other: tuple[str, str] | None) -> bool:
    return one is not None and other is not None and one[0] == other[0] and one != other


def _with_renames(breaks: list[ChangedInput], renames: Iterable[ChangedInput]) -> list[ChangedInput]:
    """A break that is a renaming keeps its dates, and gets the plainer words."""
    for rename in renames:
        own = next((one for one in breaks if one.column == rename.column), None)
        if own is None:
            breaks = [*breaks, rename]
        elif own.change in ("category", "stuck") and own.segment is None:
            breaks = [
                *(one for one in breaks if one is not own),
                replace(rename, since=own.since, until=own.until, accepted=own.accepted),
            ]
    return breaks
