"""When each input broke, and until when. A time in the config closes a ticket, but only the rows end a break."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import xlogy

from monitor.analysis.explain.changed_inputs import ChangedInput, ascending_times_in, profiles_between, times_in
from monitor.analysis.explain.falls import finest_calendar, windows_around
from monitor.analysis.explain.rates import evenly
from monitor.analysis.features import Feature
from monitor.analysis.sample import Sample
from monitor.checks.inputs import Break, breaks_of, distance
from monitor.checks.inputs.blocks import blocks_of
from monitor.checks.inputs.signs import LASTING
from monitor.checks.inputs.traits import angle
from monitor.config import Model
from monitor.refresh.cases import decoded, joined
from monitor.stats.profiles import Profiles
from monitor.windows import DAY, HOUR, LATEST, Calendar, Width
from monitor.wording import percent

_LONG_RUN, _FEWEST_DAYS, _REMEMBERED_DAYS = 4, 28, 182
_NEWEST_HOURS = (1, 3, 8, 24)
_DAYS_COMPARED = 63
_FEWEST_NEW_ROWS = 50
_LEAST_MOVED = 0.3  # of the newest values
_MOST_DATED = 5_000  # rows


def broken_inputs(profiles: dict[str, Profiles], calendar: Calendar, model: Model, now: int) -> Iterator[ChangedInput]:
    """By the windows that have closed."""
    for column, own in profiles.items():
        breaks = _breaks(own, calendar, model.fixes_of_input(column), now)
        found = [
            ChangedInput(column, one.change, one.since, one.cleared and one.last_alarm, one.words) for one in breaks
        ]
        if all(one.cleared for one in breaks):
            found[:0] = _emptier_for_days(column, blocks_of(own, Calendar(Width(DAY), model.timezone), (), now))
        yield from (_with_acceptance(model, one) for one in found)


def _breaks(own: Profiles, calendar: Calendar, fixes: Sequence[int], now: int) -> list[Break]:
    """One that outlasts a fix stays open. The rows after that fix are also judged afresh, to see a second break."""
    breaks, fresh_starts = breaks_of(own, calendar, (), now), []
    for fix in (fix for fix in fixes if fix <= now):
        if not breaks or (lasting := breaks[-1]).cleared or lasting.since > fix + calendar.width.nominal:
            continue
        fresh_starts.append(fix)
        afresh = breaks_of(own, calendar, fresh_starts, now, accepted=fresh_starts)
        words = next((one.words for one in afresh if one.since == lasting.since), lasting.words)
        breaks[-1:] = replace(lasting, words=words), *(one for one in afresh if one.since > max(fix, lasting.raised))
    return breaks


def _with_acceptance(model: Model, broken: ChangedInput) -> ChangedInput:
    times = sorted(model.accepted_inputs.get(broken.column, ()))
    return replace(broken, accepted=next((time for time in times if broken.since - DAY < time < broken.span.end), None))


def _emptier_for_days(column: str, days: Profiles) -> Iterator[ChangedInput]:
    """An input that is often empty for a day or two gets no ticket for that. But it has never stayed so for long."""
    days = days.take(slice(-_REMEMBERED_DAYS, None))
    share = days.empty / days.rows
    if len(days) <= _FEWEST_DAYS + _LONG_RUN:
        return
    level, usual = share[-_LONG_RUN:].min(), float(np.median(share))
    first = len(share) - int((share[::-1] > (level + usual) / 2).argmin())
    if not _FEWEST_DAYS <= first < len(share):
        return
    worst_run = sliding_window_view(share[:first], _LONG_RUN).min(axis=1).max()
    if np.diff(angle(np.array([worst_run, level])))[0] >= LASTING.angle:
        words = f"is empty in {percent(share[first:].mean())} of rows day after day, against {percent(usual)} as a rule"
        yield ChangedInput(column, "missing", int(days.start[first]), None, words)


def newly_broken(parts: Sequence[Sample], columns: Sequence[str]) -> list[ChangedInput]:
    """By the newest hours, whether or not their window has closed.

    They are set against the same hours of earlier days, since a part of a day is not like a whole one.
    """
    model, time = parts[0].model, ascending_times_in(parts)
    if not (len(time) and columns):
        return []
    ends = int(time[-1]) + 1 - DAY * np.arange(_DAYS_COMPARED)[::-1]
    found: dict[str, ChangedInput] = {}
    for starts in (ends - hours * HOUR for hours in _NEWEST_HOURS):
        if len(time) - time.searchsorted(starts[-1]) < _FEWEST_NEW_ROWS:
            continue
        for column, own in profiles_between(parts, [one for one in columns if one not in found], starts, ends).items():
            if len(own) < 2 or distance(own.take([-1]), own.take(slice(-1))) < _LEAST_MOVED:
                continue
            for one in breaks_of(own, Calendar(Width(DAY), model.timezone), (), int(ends[-1])):
                if one.cleared is None and one.since >= starts[-2]:
                    broken = ChangedInput(column, one.change, one.since, None, one.words)
                    found[column] = _with_acceptance(model, replace(broken, since=_onset(parts, broken)))
    return list(found.values())


def _onset(parts: Sequence[Sample], broken: ChangedInput) -> int:
    """The window of the hour that best divides the old values from the new."""
    model, earliest = parts[0].model, broken.since - DAY
    parts = [part.between(earliest - DAY, LATEST) for part in parts]
    time, values = times_in(parts), joined([part.column(broken.column) for part in parts])
    order = np.argsort(time, kind="stable")[evenly(len(time), _MOST_DATED)]
    time, values = time[order], values[order]
    codes = Feature.of(broken.column, values).codes
    if broken.change in ("missing", "stuck"):  # the other values may come and go with the hour
        exact = pd.factorize(decoded(values), use_na_sentinel=False)[0]
        codes = 1 * (exact == np.bincount(exact[-_FEWEST_NEW_ROWS:]).argmax())
    hours, _ = windows_around(Calendar(Width(HOUR), model.timezone), time[time >= earliest])

    def likelihood(cut: int) -> float:
        sides = [np.bincount(side) for side in (codes[:cut], codes[cut:]) if len(side)]
        return float(sum(xlogy(counts, counts / counts.sum()).sum() for counts in sides))

    first = max(np.unique(time.searchsorted(hours)).tolist(), key=likelihood)
    return finest_calendar(model).window_of(int(time[first]))[0]
