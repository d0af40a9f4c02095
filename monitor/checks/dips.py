"""Dips that recur at the same time of day or on the same weekdays. They open one lasting ticket.

A cycle is a day or a week, a slot is one hour or day in it, and a turn is one pass through the cycle.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from monitor.checks import sentences
from monitor.checks.entries import Entries
from monitor.checks.evidence import ROUNDING, Evidence
from monitor.checks.tails import RAISE_LEVEL, too_few
from monitor.results import Check, Incident, Subject
from monitor.stats.counts import from_share
from monitor.stats.ragged import Runs, ratio
from monitor.tables import Bools, Floats, Ints
from monitor.windows import DAY, EARLIEST, HOUR, LATEST, WEEK, Calendar, Span
from monitor.wording import stretch_of_time

_OPENS_AT, _STAYS_AT = 0.6, 0.4  # a slot is weak if it dips in this share of its turns
_ELSEWHERE = 1 / 3  # the other slots may dip in at most this share of their turns
_CONTRAST = 12  # a log likelihood ratio; three weak weekends in three weeks reach it
_MONDAY = 4 * DAY  # 1970 began on a Thursday


@dataclass(frozen=True)
class _Cycle:
    slot: int
    length: int
    turns: int  # how many of the newest turns are judged together
    fewest_dips: int  # for a slot to count as weak


_CYCLES = (
    _Cycle(slot=HOUR, length=DAY, turns=14, fewest_dips=5),
    _Cycle(slot=DAY, length=WEEK, turns=8, fewest_dips=3),
)


@dataclass(frozen=True)
class _Pattern:
    """The weak slots, as last seen."""

    cycle: _Cycle
    slots: list[int]
    span: Span
    share: float  # of successes in those slots
    share_elsewhere: float


@dataclass(frozen=True)
class _Spell:
    since: int
    raised: int
    cleared: int | None
    pattern: _Pattern


def recurring_dips(
    floor: Subject, evidence: Evidence, paging: Sequence[slice], now: int
) -> tuple[list[Check], list[Incident]]:
    """Returns a check if the ticket is open, and all its incidents. Entries in `paging` do not count as dips."""
    model, entries, share = evidence.target.model, evidence.entries, evidence.share
    assert share is not None
    counts = entries.settled.copy()
    for incident in paging:
        counts[incident] = False
    if not (counts & (entries.successes < (share - ROUNDING) * entries.size)).any():
        return [], []
    spells = []
    for start, end in pairwise([EARLIEST, *sorted(fix for fix in model.fixes if fix <= now), LATEST]):
        some = entries.take(counts & (entries.start >= start) & (entries.start < end))
        for cycle in _CYCLES:
            if len(some) and model.window.nominal < cycle.length and model.window.nominal <= DAY:
                found = _spells(cycle, model.calendar, some, share)
                spells += [replace(one, cleared=one.cleared or (None if end == LATEST else end)) for one in found]
    return _results(replace(floor, kind="dips"), evidence, _joined(spells))


class _Slots:
    """Sums of entries, shaped (turns, slots). Each row covers the `cycle.turns` turns that end with that one."""

    def __init__(self, cycle: _Cycle, calendar: Calendar, entries: Entries, share: float) -> None:
        width, slots = calendar.width.nominal, cycle.length // cycle.slot
        starts = calendar.wall_times(entries.start.astype(np.int64)) - _MONDAY
        # Place a day-long window by its middle, which stays on that day when the clocks change.
        turn, offset = np.divmod(starts + (width // 2 if cycle.slot == DAY else 0), cycle.length)
        self.turns = Runs.of_equal(turn)
        is_last_over = (starts[-1] + width + HOUR // 2) // cycle.length > turn[-1]
        self.whole_turns = len(self.turns) - (not is_last_over)
        cell = self.turns.spread(np.arange(len(self.turns)) * slots) + offset // cycle.slot
        successes, size = (
            np.bincount(cell, part, len(self.turns) * slots).astype(float).reshape(-1, slots)
            for part in (entries.successes, entries.size)
        )
        self.successes, self.size = _trailing(successes, cycle.turns), _trailing(size, cycle.turns)
        self.dips = _trailing(successes < (share - ROUNDING) * size, cycle.turns)
        self.seen = _trailing(size > 0, cycle.turns)
        self._is_under = self.successes < share * self.size

    def weak(self, how_often: float, fewest_dips: int = 0) -> Bools:
        return self._is_under & (self.dips >= np.maximum(how_often * self.seen, fewest_dips))

    def pooled(self, turn: int, chosen: Bools) -> tuple[float, float]:
        """Successes and trials."""
        return float(self.successes[turn] @ chosen), float(self.size[turn] @ chosen)


def _spells(cycle: _Cycle, calendar: Calendar, entries: Entries, share: float) -> Iterator[_Spell]:
    slots = _Slots(cycle, calendar, entries, share)
    weak, still_weak = slots.weak(_OPENS_AT, cycle.fewest_dips), slots.weak(_STAYS_AT, cycle.fewest_dips)
    named = slots.weak(_OPENS_AT)  # the message also names weak slots that have not yet reached `fewest_dips`
    stands_out, spell = _stand_out(slots.dips, slots.seen, weak), None
    for turn in range(int(stands_out.argmax()), slots.whole_turns) if stands_out.any() else ():
        first, stop = slots.turns.bounds[[max(turn + 1 - cycle.turns, 0), turn + 1]]
        span = Span(int(entries.start[first]), int(entries.end[stop - 1]))
        if stands_out[turn] and too_few(*slots.pooled(turn, weak[turn]), share, RAISE_LEVEL):
            then, elsewhere = (np.divide(*slots.pooled(turn, part)) for part in (named[turn], ~named[turn]))
            pattern = _Pattern(cycle, np.flatnonzero(named[turn]).tolist(), span, then, elsewhere)
            spell = replace(spell, pattern=pattern) if spell else _Spell(span.start, span.end, None, pattern)
        elif spell and not still_weak[turn, spell.pattern.slots].any():
            yield replace(spell, cleared=span.end)
            spell = None
    if spell:
        yield spell


def _trailing(values: Floats | Bools, turns: int) -> Floats:
    sums = np.cumsum(values, axis=0, dtype=float)
    sums[turns:] -= sums[:-turns].copy()
    return sums


def _stand_out(dips: Floats, seen: Floats, weak: Bools) -> Bools:
    """For each turn, whether the weak slots dip more often than the others, by more than chance."""

    def likelihood(chosen: Bools | Ints) -> Floats:
        hits, total = (dips * chosen).sum(axis=1), (seen * chosen).sum(axis=1)
        return np.asarray(sum(part * np.log(np.fmax(ratio(part, total), 1e-300)) for part in (hits, total - hits)))

    contrast = likelihood(weak) + likelihood(~weak) - likelihood(np.ones_like(weak))
    return np.asarray((contrast >= _CONTRAST) & ((dips * ~weak).sum(axis=1) <= _ELSEWHERE * (seen * ~weak).sum(axis=1)))


def _joined(spells: list[_Spell]) -> list[list[_Spell]]:
    """Groups overlapping spells, so that weak nights and weak weekends make one ticket."""
    tickets: list[list[_Spell]] = []
    for spell in sorted(spells, key=lambda spell: spell.raised):
        if tickets and any((other.cleared or LATEST) > spell.raised for other in tickets[-1]):
            tickets[-1].append(spell)
        else:
            tickets.append([spell])
    return tickets


def _results(subject: Subject, evidence: Evidence, tickets: list[list[_Spell]]) -> tuple[list[Check], list[Incident]]:
    checks, incidents = [], []
    for spells in tickets:
        still_open = [spell for spell in spells if spell.cleared is None]
        patterns = [spell.pattern for spell in still_open or spells]
        message = "; and ".join(_words(pattern, evidence) for pattern in patterns)
        message += sentences.bound(replace(subject, kind="floor"), evidence.limit)
        since, until = min(spell.since for spell in spells), max(pattern.span.end for pattern in patterns)
        cleared = None if still_open else max(spell.cleared or 0 for spell in spells)
        about = {**vars(subject), "limit": evidence.limit, "message": message, "since": since}
        incidents.append(Incident(**about, raised=spells[0].raised, last_alarm=until, cleared=cleared))
        if still_open:
            value = from_share(subject.metric, float(patterns[0].share))
            named = " and ".join(_when(pattern, evidence) for pattern in patterns)
            checks.append(Check(**about, state="below", value=value, until=until, pattern=named))
    return checks, incidents


def _words(pattern: _Pattern, evidence: Evidence) -> str:
    metric, calendar = evidence.target.metric, evidence.target.model.calendar
    values = (from_share(metric, float(share)) for share in (pattern.share, pattern.share_elsewhere))
    return f"{sentences.dips(metric, _when(pattern, evidence), *values)}, {stretch_of_time(calendar, *pattern.span)}"


def _when(pattern: _Pattern, evidence: Evidence) -> str:
    if pattern.cycle.slot == DAY:
        return sentences.on_weekdays(pattern.slots)
    return sentences.at_hours(pattern.slots, max(1, evidence.target.model.window.nominal // HOUR))
