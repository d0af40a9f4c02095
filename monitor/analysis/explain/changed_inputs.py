"""The inputs that broke or drifted, ranked by what that does to the model's output."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.analysis.explain.columns import numbers_among
from monitor.analysis.explain.falls import Fall, finest_calendar, windows_around
from monitor.analysis.explain.influence import MOST_ROWS, StandIn
from monitor.analysis.explain.rates import evenly, model_output
from monitor.analysis.sample import Sample
from monitor.checks.inputs import distance
from monitor.refresh.cases import Column, Texts, joined
from monitor.stats.profiles import Profiles, Values, pool, profile
from monitor.stats.ragged import Runs, ratio
from monitor.tables import MISSING, Bools, Ints
from monitor.windows import DAY, LATEST, WEEK, Span

DRIFT = "drift"

_ROWS_A_DAY, _ROWS_A_WINDOW = 2_000, 200  # that are profiled
_SOUND_TIME = 91 * DAY  # before a change, from which the model's use of its inputs is learnt
_FEWEST_SOUND_ROWS = 100
_LEAST_DRIFT = 0.1  # the share of rows that would have to move
_BEYOND_ORDINARY = 1.5
_MOST_STRETCHES = 28


@dataclass(frozen=True)
class ChangedInput:
    column: str
    change: str  # how it broke, or DRIFT
    since: int
    until: int | None  # None while it lasts
    words: str  # what follows its name in a sentence
    effect: float = 0.0  # on the model's output, in standard deviations of that
    segment: tuple[str, str] | None = None  # if it broke there alone
    new_texts: tuple[str, ...] = ()  # that took the place of others, if it was renamed
    quotes_rare_text: bool = False  # in `words`
    accepted: int | None = None  # its time in `accepted_inputs`
    only_adds: bool = False  # it has new categories, and the old ones are all still there

    @property
    def is_broken(self) -> bool:
        return self.change != DRIFT

    @property
    def span(self) -> Span:
        return Span(self.since, LATEST if self.until is None else self.until)

    def is_among(self, rows: Sample) -> Bools:
        """Those of its time and its segment."""
        during = self.span.holds(rows.time)
        return during if self.segment is None else during & rows.have(*self.segment)


def profiles_by_column(parts: Sequence[Sample], columns: Sequence[str]) -> dict[str, Profiles]:
    """Of a sample of each window."""
    calendar, time = finest_calendar(parts[0].model), ascending_times_in(parts)
    return profiles_between(parts, columns, *windows_around(calendar, time)) if len(time) and columns else {}


def profiles_between(parts: Sequence[Sample], columns: Sequence[str], starts: Ints, ends: Ints) -> dict[str, Profiles]:
    """Of a sample of each of these stretches."""
    most, generator = max(_ROWS_A_DAY * int(ends[-1] - starts[-1]) // DAY, _ROWS_A_WINDOW), np.random.default_rng(0)
    firsts = [part.rows_before(starts) for part in parts]
    inside = [Runs.of_sizes(part.rows_before(ends) - own) for part, own in zip(parts, firsts, strict=True)]
    chance, picks, windows = ratio(np.array(most), np.sum([runs.sizes for runs in inside], axis=0)), [], []
    for part, own, runs in zip(parts, firsts, inside, strict=True):
        kept = np.flatnonzero(generator.random(runs.bounds[-1]) < runs.spread(chance))
        windows.append(runs.keeping(kept).spread(np.arange(len(runs))))
        picks.append(part.take(kept + (own - runs.bounds[:-1])[windows[-1]]))
    filled, window, rows = np.unique(np.concatenate(windows), return_inverse=True, return_counts=True)
    profiles = {}
    for name in columns:
        column = joined([pick.column(name) for pick in picks])
        profiles[name] = profile(starts[filled], ends[filled], rows, *_values(window, column))
    return profiles


def times_in(parts: Sequence[Sample]) -> Ints:
    return np.concatenate([part.time for part in parts])


def ascending_times_in(parts: Sequence[Sample]) -> Ints:
    return np.sort(times_in(parts), kind="stable") if parts[1:] else parts[0].time


def distance_between(one: Column, other: Column) -> float:
    """The share of a column's values that would have to change to make two sets of them alike. 0 if one is empty."""
    if not (len(one) and len(other)):
        return 0
    sides = [side[evenly(len(side), MOST_ROWS)] for side in (one, other)]
    numbers, rows = np.arange(2), np.array([len(side) for side in sides])
    both = profile(numbers, numbers + 1, rows, *_values(numbers.repeat(rows), joined(sides)))
    return distance(both.take([0]), both.take([1]))


def _values(window: NDArray[Any], column: Column) -> list[Values]:
    """The numbers and then the texts, since a column of text may hold both."""
    if not isinstance(column, Texts):
        return [Values(window, column)]
    texts = column.by_appearance()
    names, numbers = texts.values[texts.values != np.array(None)], numbers_among(texts.values)[texts.codes]
    is_text = np.isnan(numbers) & ~texts.is_among(None, MISSING)
    return [Values(window, numbers), Values(window[is_text], texts.codes[is_text].astype(np.intp), names=names)]


def drifted_inputs(profiles: dict[str, Profiles], fall: Fall) -> Iterator[ChangedInput]:
    """Those that differ during the fall by more than they ever did, for as long, in the time before it."""
    first = np.zeros(1, np.int64)
    for column, own in profiles.items():
        before = own.starting_between(int(fall.contrast.before.time[0]) - DAY + 1, fall.since)
        after = own.starting_between(*fall.span)
        if len(before) < 2 or not len(after):
            continue
        length, usual = min(len(after), max(len(before) // 4, 1)), pool(before, first)
        moved = distance(pool(after, first), usual)
        if not moved > _LEAST_DRIFT:
            continue
        recent = before.take(slice(-length * min(len(before) // length, _MOST_STRETCHES), None))
        stretches = pool(recent, np.arange(0, len(recent), length))
        ordinary = max(distance(stretches.take([index]), usual) for index in range(len(stretches)))
        if moved > _BEYOND_ORDINARY * ordinary:
            words = f"has drifted: {moved:.0%} of its values would have to move to match the time before"
            yield ChangedInput(column, DRIFT, fall.since, fall.until, words)


def ranked(
    changed: Sequence[ChangedInput], rows: Sample, inputs: Sequence[str], class_index: int
) -> tuple[ChangedInput, ...]:
    """With their effects, each column once. First come those that the model leans on, and that are still broken."""
    if not changed:
        return ()
    inputs = list(dict.fromkeys([*inputs, *(one.column for one in changed)]))
    stand_ins = {since: _stand_in(rows, inputs, class_index, since) for since in {one.since for one in changed}}
    weighed = [replace(one, effect=_effect(one, stand_ins[one.since], rows)) for one in changed]
    if not any(one.effect for one in weighed if one.is_broken):
        sound = [name for name in inputs if not any(one.is_broken and one.column == name for one in changed)]
        weighed = [
            replace(one, effect=_hidden_effect(one, rows, sound, class_index)) if one.is_broken else one
            for one in weighed
        ]
    weighed.sort(key=lambda one: (not one.effect, not one.is_broken, one.until is not None, -one.effect, one.since))
    firsts: dict[str, ChangedInput] = {}
    for one in weighed:
        firsts.setdefault(one.column, one)
    return tuple(firsts.values())


def _effect(one: ChangedInput, stand_in: StandIn | None, rows: Sample) -> float:
    values = _some(rows.take(one.is_among(rows)), *one.span).values(one.column)
    if not len(values):  # no row has a score any more
        values = np.full(1, np.nan, values.dtype)
    return stand_in.effect(one.column, values) if stand_in else 0.0


def _hidden_effect(one: ChangedInput, rows: Sample, sound: Sequence[str], class_index: int) -> float:
    """Of two inputs that say the same, sound rows cannot tell which the model uses. The rows after a break can."""
    alone, without = (_stand_in(rows, names, class_index, one.since) for names in ([one.column], sound))
    after = _some(rows, one.since, min(one.since + WEEK, one.span.end))
    if not (alone and without and len(after) and alone.leans_on(one.column)):
        return 0.0
    return without.surprise(_columns(after, sound), model_output(after, class_index))


def _stand_in(rows: Sample, inputs: Sequence[str], class_index: int, until: int) -> StandIn | None:
    sound = _some(rows, until - _SOUND_TIME, until)
    if len(sound) < _FEWEST_SOUND_ROWS or not inputs:
        return None
    return StandIn(_columns(sound, inputs), model_output(sound, class_index))


def _some(rows: Sample, start: int, end: int) -> Sample:
    rows = rows.between(start, end)
    return rows.take(evenly(len(rows), MOST_ROWS))


def _columns(rows: Sample, names: Sequence[str]) -> dict[str, NDArray[Any]]:
    return {name: rows.values(name) for name in names}
