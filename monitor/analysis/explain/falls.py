"""Whether a rate fell, and when."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import xlogy

from monitor.analysis.explain.rates import FEWEST_TRIALS, Contrast, Observed, Rate
from monitor.analysis.sample import Sample
from monitor.analysis.stability.series import change_points
from monitor.checks.inputs.traits import angle
from monitor.config import Model
from monitor.results import Incident
from monitor.stats.ragged import Runs
from monitor.tables import Floats, Ints
from monitor.windows import DAY, EARLIEST, HOUR, LATEST, Calendar, Span, Width

SURE, FAIRLY_SURE = 3.5, 2.5  # standard errors
SURE_OF_ONE_OF_MANY = 4.5
_SURE_OF_AN_INCIDENT = 2.0  # a floor's check has already allowed for chance
_LEAST_ANGLE = 0.04  # about 3 points of a recall of 85%, and 1 point of 99%
_LEAST_LOSS_OF_FLAGS = 0.25  # flags come and go with the cases
_PLAIN_CHANGE = 1.5  # times as many flags, or as few
_FEWEST_DAYS = 7
_EVENTS_TRIED = 3
_FAIR_NUMBER = 100  # of cases
_EVENT_FITS = 8  # of deviance: an event that dates a fall this much worse than the best time is still its start


@dataclass(frozen=True, eq=False)
class Fall:
    """A rate before and after some time. It is only a fall if `is_real`."""

    rate: Rate
    history: Observed  # that it was found in
    contrast: Contrast
    since: int
    until: int | None = None  # None while it lasts
    is_dated: bool = True  # False if it is only known to be lower than in the baseline
    is_real: bool = False

    @property
    def span(self) -> Span:
        return Span(self.since, LATEST if self.until is None else self.until)

    @property
    def excess(self) -> float:
        return self.contrast.drop * self.contrast.after.total

    @property
    def asked_from(self) -> int:
        """Its figures leave out what came before the period."""
        return max(self.since, self.history.sample.scope.start or EARLIEST)

    def over(self, span: Span) -> "Fall":
        """With other dates, and the figures of those."""
        moved = replace(self, since=span.start, until=None if span.end == LATEST else span.end)
        before = self.history.between(int(self.contrast.before.time[0]), span.start)
        return replace(moved, contrast=Contrast(before, self.history.between(moved.asked_from, span.end)))

    def may_have_begun(self, time: int) -> bool:
        """Whether the rate fits a step at that time about as well."""
        before = self.contrast.before
        rows = self.history.between(int(before.time[0]), self.span.end)
        own, other = _fits(rows, np.array([self.since, time])) * before.size(before) / before.total
        return bool(other + _EVENT_FITS >= own)


@dataclass(frozen=True)
class FallSearch:
    """Where to look for a fall. With no time to go by, only one that still lasts counts."""

    model: Model
    baseline_span: Span | None
    test_set: Sample | None  # if that is the baseline
    start: int | None = None  # of the period asked about
    incident: Incident | None = None  # on this rate
    events: tuple[int, ...] = ()  # when an input broke, or a version or a threshold came; oldest first
    lasts_from: int = LATEST  # a fall that reaches this time still lasts, since later rates flatter
    sure: float = SURE

    def find(self, rate: Rate, history: Observed) -> Fall | None:
        """The fall that matters most or else, as one that is not real, the comparison that showed none."""
        history = history.between(self.earliest)
        if not len(history):
            return None
        usual, levels = self._baseline(rate, history), self._levels(history)
        tried = [self._judged(fall, usual) for fall in self._between_levels(rate, history, levels)]
        if real := [fall for fall in tried if fall.is_real]:
            return min(real, key=self._remoteness)
        tried = [self._judged(fall, usual) for fall in self._at_known_times(rate, history, levels, usual)]
        tried = [fall for fall in tried if fall.contrast.has_enough or fall.is_real]
        return next((fall for fall in tried if fall.is_real), max(reversed(tried), key=_weight, default=None))

    def at(self, rate: Rate, history: Observed, span: Span) -> Fall:
        """A stretch against the level just before it."""
        earlier = history.between(EARLIEST, span.start)
        before = earlier.between(_start_of_reference(self._levels(earlier), span.start)) if len(earlier) else earlier
        after = history.between(max(span.start, self.start or EARLIEST), span.end)
        return Fall(rate, history, Contrast(before, after), span.start, None if span.end == LATEST else span.end)

    def change_since(self, rate: Rate, history: Observed, start: int) -> Fall | None:
        """A plain step up or down that has come since a time, and lasts. One back to the earlier level is none."""
        if not len(history):
            return None
        newest = finest_calendar(self.model).window_of(int(history.time[-1]))[0]
        earlier = self.at(rate, history, Span(start, LATEST)).contrast.before
        for time in (max(self._levels(history)[-1].start, start), start, newest):
            found = self.at(rate, history, Span(time, LATEST))
            lately = replace(found.contrast, before=earlier or found.contrast.before)
            if self._is_plain(found.contrast) and self._is_plain(lately):
                return found
        return None

    @property
    def earliest(self) -> int:
        """A baseline is the accepted level, so what came before it is past, unless that is what is asked about."""
        span = self.baseline_span
        return EARLIEST if span is None or (self.start is not None and self.start < span.start) else span.start

    @property
    def _incident_since(self) -> int | None:
        return None if self.incident is None else self.incident.since

    def _baseline(self, rate: Rate, history: Observed) -> Observed | None:
        """A test set may have another mix of classes, so it only counts for rates that do not depend on that."""
        usual = None if self.baseline_span is None else history.between(*self.baseline_span)
        if self.test_set is not None and rate.metric in ("recall", "specificity"):
            usual = rate.observe(self.test_set)
        return usual if usual is not None and len(usual) >= FEWEST_TRIALS else None

    def _levels(self, history: Observed) -> list[Span]:
        """Stretches in which the rate is level. The last has no end."""
        edges = np.union1d(windows_around(_step(self.model, history), history.time)[0], np.array(self.events, np.int64))
        bounds = np.append(history.time.searchsorted(edges), len(history))
        filled = np.flatnonzero(np.diff(bounds))
        runs, weight = Runs(np.append(bounds[filled], len(history))), history.weight
        total = runs.sum(weight)
        changes = change_points(runs.sum(weight * history.success) / total, total**2 / runs.sum(np.square(weight)))
        starts = edges[filled[np.append(0, changes)]].tolist()
        return [Span(*pair) for pair in pairwise([*starts, LATEST])]

    def _between_levels(self, rate: Rate, history: Observed, levels: list[Span]) -> Iterator[Fall]:
        """Each step down, until the rate is back at least half way."""
        values = [history.between(*level).value for level in levels]
        earliest = self.start if self.start is not None else self._incident_since
        for first in range(1, len(levels)):
            if values[first] >= values[first - 1]:
                continue
            back = (values[first - 1] + values[first]) / 2
            end = next((levels[at].start for at in range(first, len(levels)) if values[at] > back), LATEST)
            lowest = min(
                value for value, level in zip(values[first:], levels[first:], strict=True) if level.start < end
            )
            if values[first] >= rate.floor_in(self.model) > lowest:  # the step through the floor is the one that counts
                continue
            if end >= self.lasts_from or (earliest is not None and end > earliest):
                both = history.between(_start_of_reference(levels[:first], levels[first].start), end)
                since = self._onset(both.between(EARLIEST, levels[first].end), levels[first].start)
                contrast = Contrast(both.between(EARLIEST, since), both.between(max(since, self.start or EARLIEST)))
                yield Fall(rate, history, contrast, since, None if end >= self.lasts_from else end)

    def _onset(self, history: Observed, found: int) -> int:
        """An event, if one fits about as well as the step that was found; else the best window in or near that step."""
        times = np.array([*self.events, found], np.int64)
        if self.model.window.nominal < DAY:
            near = history.between(found - DAY, found + DAY).time
            times = np.append(times, windows_around(self.model.calendar, near)[0])
        earlier = history.between(EARLIEST, found)
        fit = _fits(history, times) * earlier.size(earlier) / earlier.total
        fit[: len(self.events)] += _EVENT_FITS
        return int(times[fit.argmax()])

    def _at_known_times(
        self, rate: Rate, history: Observed, levels: list[Span], usual: Observed | None
    ) -> Iterator[Fall]:
        """For falls too slight or too new to be found blind. The last is the plainest comparison."""
        latest = max(levels[-1].start, self.start or EARLIEST)
        for time in [time for time in self.events if time >= latest][-_EVENTS_TRIED:]:
            yield self.at(rate, history, Span(time, LATEST))
        if incident := self.incident:
            has_ended = incident.cleared is not None and incident.last_alarm <= history.time[-1]
            yield self.at(rate, history, Span(incident.since, incident.last_alarm if has_ended else LATEST))
        since = levels[-1].start if self.start is None else self.start
        yield self.at(rate, history, Span(max(int(history.time[len(history) // 2]), latest), LATEST))
        if self.start is not None:
            yield self.at(rate, history, Span(since, LATEST))
        if usual is not None:
            since = max(since, self.baseline_span.end if self.baseline_span else int(history.time[0]))
            yield Fall(rate, history, Contrast(usual, history.between(since)), since, is_dated=False)

    def _judged(self, fall: Fall, usual: Observed | None) -> Fall:
        contrast = fall.contrast
        before, after = contrast.before.value, contrast.after.value
        if fall.rate.needs_labels:
            is_large = _angle_between(before, after) >= _LEAST_ANGLE
        else:
            is_large = after <= before * (1 - _LEAST_LOSS_OF_FLAGS)
        if self.incident is not None and self.incident.since < fall.span.end:
            sure = self.sure if self.incident.kind == "drift" else _SURE_OF_AN_INCIDENT
            return replace(fall, is_real=is_large and contrast.sureness >= sure)
        # The end of an unusually good spell is no fall.
        is_usual = usual is not None and _angle_between(usual.value, after) < _LEAST_ANGLE / 2
        # While the floor holds, it is for the drift check to say whether a lower level matters.
        is_harmless = after >= fall.rate.floor_in(self.model) > 0 and fall.since not in self.events
        return replace(fall, is_real=is_large and not (is_usual or is_harmless) and contrast.sureness >= self.sure)

    def _is_plain(self, contrast: Contrast) -> bool:
        low, high = sorted((contrast.before.value, contrast.after.value))
        return abs(contrast.sureness) >= self.sure and high >= _PLAIN_CHANGE * low

    def _remoteness(self, fall: Fall) -> tuple[float, float]:
        """The fall nearest to the incident; else the one with the most failures, of those that began in the period."""
        if self.start is None and self.incident is not None:
            return abs(fall.since - self.incident.since), -fall.excess
        return self.start is not None and fall.since < self.start - _FEWEST_DAYS * DAY, -fall.excess


def _weight(compared: Fall) -> float:
    """The cases of its smaller side, up to a fair number. A thin baseline hides what a longer past would show."""
    return min(*compared.contrast.sizes.tolist(), _FAIR_NUMBER)


def onset_of(rows: Observed) -> int:
    """The window at which the share of successes most likely changed."""
    starts, _ = windows_around(finest_calendar(rows.sample.model), rows.time)
    return int(starts[_fits(rows, starts).argmax()])


def _fits(rows: Observed, changes: Ints) -> Floats:
    """Twice the log likelihood of one change at each of these times."""
    cut, weight, success = rows.time.searchsorted(changes), rows.weight, rows.success
    sums = np.cumsum(np.pad((weight * success, weight * ~success), ((0, 0), (1, 0))), axis=1)
    counts = np.maximum(np.stack((sums[:, cut], sums[:, -1:] - sums[:, cut])), 0)
    totals = counts.sum(axis=1)
    likelihood = xlogy(counts, counts).sum(axis=(0, 1)) - xlogy(totals, totals).sum(axis=0)
    return np.where((cut > 0) & (cut < len(rows)), 2 * likelihood, -np.inf)


def finest_calendar(model: Model) -> Calendar:
    """The model's windows, but no shorter than an hour and no longer than a day."""
    return Calendar(Width(min(max(model.window.nominal, HOUR), DAY)), model.timezone)


def by_window(rows: Sample) -> Runs:
    """In the finest calendar."""
    time = rows.time
    starts, _ = windows_around(finest_calendar(rows.model), time)
    return Runs(np.unique(np.append(time.searchsorted(starts), len(time))))


def _angle_between(before: float, after: float) -> float:
    return float(-np.diff(angle(np.array([before, after])))[0])


def _step(model: Model, history: Observed) -> Calendar:
    """Days, so that nights do not pass for changes, unless there are too few."""
    is_short = history.time[-1] - history.time[0] < _FEWEST_DAYS * DAY
    return finest_calendar(model) if is_short else Calendar(Width(DAY), model.timezone)


def windows_around(calendar: Calendar, time: Ints) -> tuple[Ints, Ints]:
    """Starts and ends of the windows that hold these ascending times, and of some empty ones."""
    if not len(time):
        return time, time
    days = np.unique(time.searchsorted(np.arange(time[0] // DAY, time[-1] // DAY + 2) * DAY))
    return calendar.spanning(time[days[:-1]].astype(np.int64), time[days[1:] - 1].astype(np.int64))


def _start_of_reference(levels: list[Span], end: int) -> int:
    """That of the last level, or of as many as make a week by `end`: one lucky day is nothing to go by."""
    return next((level.start for level in reversed(levels) if end - level.start >= _FEWEST_DAYS * DAY), levels[0].start)
