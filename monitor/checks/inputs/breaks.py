"""The breaks of one input. Windows shorter than a day are judged twice: one by one, and as whole days."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from monitor.checks.inputs.blocks import FEWEST_ROWS, blocks_of
from monitor.checks.inputs.describing import described
from monitor.checks.inputs.partial import plain_signs
from monitor.checks.inputs.replay import DAYS, HOURS, WEEKS, Break, InputReplay
from monitor.stats.profiles import Profiles
from monitor.windows import DAY, LATEST, NO_TIME, WEEK, Calendar, Width


def breaks_of(
    profiles: Profiles, calendar: Calendar, fixes: Sequence[int] = (), now: int = LATEST, accepted: Sequence[int] = ()
) -> list[Break]:
    """Oldest first. `accepted` are the fixes after which the input's values count as normal, whatever they are."""
    return Watch(profiles, calendar, fixes, accepted).update(profiles, now)


class Watch:
    """Follows one input from refresh to refresh, and replays only the windows that have changed."""

    def __init__(
        self, profiles: Profiles, calendar: Calendar, fixes: Sequence[int], accepted: Sequence[int] = ()
    ) -> None:
        self._seen, self._now, self._fixes = profiles.take(slice(0)), NO_TIME, sorted(fixes)
        width = calendar.width.nominal
        pace = HOURS if width < DAY else DAYS if width < WEEK else WEEKS
        self._replays: dict[Calendar | None, InputReplay] = {None: InputReplay(self._seen, pace, self._fixes, accepted)}
        if width < DAY:
            self._replays[Calendar(Width(DAY), calendar.zone)] = InputReplay(self._seen, DAYS, self._fixes, accepted)

    @property
    def blocks(self) -> Profiles:
        """The blocks of the model's own windows, not those of whole days."""
        return self._replays[None].blocks

    @property
    def has_judged_newest(self) -> bool:
        return any(replay.has_judged_newest for replay in self._replays.values())

    def plainly_broken(self, start: int, progress: float) -> str | None:
        """Describes the break if the open window, which begins at `start`, already clearly shows one. Else None."""
        so_far = self._seen.starting_between(start, start + 1)
        if so_far.rows.sum() < FEWEST_ROWS or (usual := self._replays[None].usual_at(self._now)) is None:
            return None
        signs = plain_signs(so_far, usual, progress)
        return described(signs, so_far, usual)[1] if signs else None

    def update(self, profiles: Profiles, now: int) -> list[Break]:
        changed = min(_first_difference(self._seen, profiles), now, self._now)
        for calendar, replay in self._replays.items():
            kept = int(replay.blocks.end.searchsorted(changed, "right"))
            rest = profiles.starting_between(int(replay.blocks.end[kept - 1]) if kept else NO_TIME, LATEST)
            fresh = blocks_of(rest, calendar, self._fixes, now)
            if len(fresh) or kept < len(replay.blocks):
                replay.advance(kept, fresh)
        self._seen, self._now = profiles, now
        return _merged([found for replay in self._replays.values() for found in replay.breaks(now)])


def _first_difference(old: Profiles, new: Profiles) -> int:
    """The start of the first window that differs."""
    if old is new:
        return LATEST
    count = min(len(old), len(new))
    differs = np.append(np.zeros(count, bool), True)
    for both in vars(Profiles.concat([old.take(slice(count)), new.take(slice(count))])).values():
        unequal = both[:count] != both[count:]
        if both.dtype.kind == "f":
            unequal &= ~(np.isnan(both[:count]) & np.isnan(both[count:]))
        differs[:count] |= unequal if both.ndim == 1 else unequal.any(axis=1)
    first = int(differs.argmax())
    return min((int(one.start[first]) for one in (old, new) if first < len(one)), default=LATEST)


def _merged(breaks: list[Break]) -> list[Break]:
    """Merges overlapping breaks. The one that was raised first keeps its description."""
    merged: list[Break] = []
    for found in sorted(breaks, key=lambda one: one.raised):
        if not merged or found.raised > (merged[-1].cleared or LATEST):
            merged.append(found)
            continue
        last = merged[-1]
        cleared = last.cleared and found.cleared and max(last.cleared, found.cleared)
        merged[-1] = replace(last, last_alarm=max(last.last_alarm, found.last_alarm), cleared=cleared)
    return merged
