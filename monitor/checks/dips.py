"""Dips that keep coming at the same time of day or on the same days of the week. They open one standing ticket."""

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

_OPENS_AT, _STAYS_AT = 0.6, 0.4  # the share of its turns in which a weak slot dips
_ELSEWHERE = 1 / 3  # other slots dip less often than this
_CONTRAST = 12  # a log likelihood ratio; three weak weekends in three weeks reach it
_MONDAY = 4 * DAY  # 1970 began on a Thursday


@dataclass(frozen=True)
class _Cycle:
    slot: int
    length: int
    turns: int  # the newest ones, which are looked at together
    fewest_dips: int  # of a weak slot


_CYCLES = (
    _Cycle(slot=HOUR, length=DAY, turns=14, fewest_dips=5),
    _Cycle(slot=DAY, length=WEEK, turns=8, fewest_dips=3),
)


@dataclass(frozen=True)
class _Pattern:
    """As it was last seen."""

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
    """A check while the ticket is open, and all its incidents. The entries of `paging` are no dips."""
    model, entries, share = evidence.target.model, evidence.entries, evidence.share
    assert share is not None
    counts = entries.settled.copy()
    for incident in paging:
        counts[incident] = False
    if np.count_nonzero(counts & (entries.successes < (share - ROUNDING) * entries.size)) < min(
        cycle.fewest_dips for cycle in _CYCLES
    ):
        return [], []
    spells = []
    for start, end in pairwise([EARLIEST, *sorted(fix for fix in model.fixes if fix <= now), LATEST]):
        some = entries.take(counts & (entries.start >= start) & (entries.start < end))
        for cycle in _CYCLES:
            if len(some) and model.window.nominal < cycle.length and model.window.nominal <= DAY:
                found = _spells(cycle, model.calendar, some, share)
                spells += [replace(one, cleared=one.cleared or (None if end == LATEST else end)) for one in found]
    return _results(replace(floor, kind="dips"), evidence, _joined(spells))


def _spells(cycle: _Cycle, calendar: Calendar, entries: Entries, share: float) -> Iterator[_Spell]:
    # The middle of a window that fills a day is on that day, whatever the clock does.
    shift = calendar.width.nominal // 2 if cycle.slot == DAY else 0
    wall = calendar.wall_times(entries.start.astype(np.int64)) + shift - _MONDAY
    turns, slots = Runs.of_equal(wall // cycle.length), cycle.length // cycle.slot
    cell = turns.spread(np.arange(len(turns)) * slots) + wall % cycle.length // cycle.slot
    successes, size = (
        np.bincount(cell, part, len(turns) * slots).astype(float).reshape(-1, slots)
        for part in (entries.successes, entries.size)
    )
    dips, seen, successes, size = (
        _trailing(values, cycle.turns) for values in (successes < (share - ROUNDING) * size, size > 0, successes, size)
    )
    is_low = (dips >= cycle.fewest_dips) & (successes < share * size)
    weak, still_weak = is_low & (dips >= _OPENS_AT * seen), is_low & (dips >= _STAYS_AT * seen)
    named = (successes < share * size) & (
        dips >= _STAYS_AT * seen
    )  # at first, not all weak slots have dipped each time
    stands_out = _stand_out(dips, seen, weak)
    is_last_turn_over = (wall[-1] - shift + calendar.width.nominal + HOUR // 2) // cycle.length > wall[
        -1
    ] // cycle.length
    spell = None
    for turn in range(int(stands_out.argmax()), len(turns) - (not is_last_turn_over)) if stands_out.any() else ():
        first, end = turns.bounds[max(turn + 1 - cycle.turns, 0)], int(entries.end[turns.bounds[turn + 1] - 1])
        inside, outside = (np.array([successes[turn] @ part, size[turn] @ part]) for part in (weak[turn], ~weak[turn]))
        if stands_out[turn] and too_few(inside[0], inside[1], share, RAISE_LEVEL):
            span = Span(int(entries.start[first]), end)
            pattern = _Pattern(
                cycle, np.flatnonzero(named[turn]).tolist(), span, np.divide(*inside), np.divide(*outside)
            )
            spell = replace(spell, pattern=pattern) if spell else _Spell(span.start, end, None, pattern)
        elif spell and not still_weak[turn, spell.pattern.slots].any():
            yield replace(spell, cleared=end)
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
    """Weak nights and weak weekends at the same time are one ticket."""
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
