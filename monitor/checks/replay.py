"""The evidence rule: look back over 1, 2, 4 ... entries, oldest to newest, and raise and clear incidents."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

import numpy as np

from monitor.checks.evidence import Evidence
from monitor.windows import DAY, HOUR, NO_TIME

_SCREENED_AT_ONCE = 256
_QUIET = 8  # windows, or days if that is shorter
_QUIET_AFTER_DRIFT = 14 * DAY


@dataclass
class Episode:
    """An incident, as positions among the entries."""

    first: int
    raises: list[int]  # what the stretch that first raised the incident showed
    words: str  # what the stretch that first raised it showed
    recovery: range | None = None  # the stretch that cleared it


def look_backs(cut: int, stop: int, longest: int) -> list[int]:
    """The first index of each stretch that ends at `stop` and starts no earlier than `cut`, shortest first."""
    powers = min((stop - cut - 1).bit_length() + 1, longest.bit_length())
    return [max(stop - 2**power, cut) for power in range(powers)]


class Replay:
    def __init__(self, evidence: Evidence, since: int = NO_TIME, *, is_drift: bool = False) -> None:
        """Entries before `since` are used only to estimate day-to-day variation.

        With `is_drift`, one bad day cannot raise an incident, and clearing takes two quiet weeks.
        """
        model = evidence.target.model
        self.evidence, self._since, self._is_drift, self._fixes = evidence, since, is_drift, sorted(model.fixes)
        self.episodes: list[Episode] = []
        self._quiet = min(_QUIET, ceil(_QUIET * DAY / model.window.nominal), evidence.longest)
        self._excuses_a_day = is_drift and model.window.nominal <= DAY

    def advance(self, done: int) -> None:
        """Decides the entries from `done` on, forgetting what was decided about them before."""
        self._forget(done)
        self._learn(done)
        totals = self.evidence.totals
        starts = [self._since, *(fix for fix in self._fixes if fix > self._since)]
        for low, high in pairwise([*map(totals.position, starts), len(totals)]):
            position = max(low, done)
            while position < high:
                last = self.episodes[-1] if self.episodes and self.episodes[-1].first >= low else None
                if last is None:
                    position = self._search(low, position, high)
                elif last.recovery is None:
                    position = self._follow(last, position, high)
                else:
                    position = self._search(last.recovery.stop, position, high)

    def spans(self) -> list[slice]:
        """The entries of each incident, up to its clearing or a fix."""
        totals = self.evidence.totals
        ends = [*map(totals.position, self._fixes), len(totals)]
        return [
            slice(one.first, one.recovery.stop if one.recovery else next(end for end in ends if end > one.first))
            for one in self.episodes
        ]

    def _learn(self, decided: int) -> None:
        if not self.evidence.allowance.is_blind:
            self.evidence.allowance.learn(self.evidence.trials(), self.spans(), decided)

    def _forget(self, done: int) -> None:
        while self.episodes and self.episodes[-1].raises[0] >= done:
            self.episodes.pop()
        if self.episodes:
            last = self.episodes[-1]
            del last.raises[bisect_left(last.raises, done) :]
            if last.recovery and last.recovery.stop > done:
                last.recovery = None

    def _search(self, cut: int, position: int, high: int) -> int:
        """Looks for the next incident, and returns the next entry to decide."""
        evidence = self.evidence
        stops = np.arange(position, min(position + _SCREENED_AT_ONCE, high)) + 1
        lengths = 2 ** np.arange(evidence.longest.bit_length())
        # Skip the lengths that `cut` would shorten to the same stretch.
        rows, columns = np.nonzero(lengths // 2 < (stops - cut)[:, None])
        stop = stops[rows]
        first = np.maximum(stop - lengths[columns], cut)
        if self._excuses_a_day:
            is_long = evidence.entries.end[stop - 1] - evidence.entries.start[first] > DAY + HOUR
            first, stop = first[is_long], stop[is_long]
        suspect = evidence.suspects(first, stop)
        for begin, end in zip(first[suspect].tolist(), stop[suspect].tolist(), strict=True):
            if (not self._excuses_a_day or self._outlasts_a_day(begin, end)) and evidence.raises(begin, end):
                self.episodes.append(Episode(begin, [end - 1], evidence.read(begin, end).words))
                self._learn(end)
                return int(end)
        return int(stops[-1])

    def _outlasts_a_day(self, first: int, stop: int) -> bool:
        """Whether a stretch is still suspect without its worst 24 hours."""
        evidence, some = self.evidence, slice(first, stop)
        trials, share = evidence.trials(), evidence.share
        size, successes = (column[some].reshape(stop - first, -1) for column in (trials.size, trials.successes))
        missing = np.cumsum(np.vstack((size[:1] * 0, (0.5 if share is None else share) * size - successes)), axis=0)
        day_stops = ((trials.start[some] + trials.end[some]) // 2).searchsorted(trials.start[some] + DAY)
        in_a_day = (missing[day_stops] - missing[:-1]) / np.sqrt(np.maximum(size.sum(axis=0), 1e-300))
        worst = int((np.abs(in_a_day) if share is None else in_a_day).max(axis=1).argmax())
        if day_stops[worst] - worst == stop - first:
            return False
        rest = evidence.totals.over(first, first + worst) + evidence.totals.over(first + int(day_stops[worst]), stop)
        return bool(evidence.screen(rest[None], evidence.allowance.of(first, stop)[None])[0])

    def _follow(self, episode: Episode, position: int, high: int) -> int:
        """Follows an open incident until it clears, and returns the next entry to decide."""
        evidence = self.evidence
        for stop in range(position + 1, high + 1):
            firsts = look_backs(episode.raises[-1] + 1, stop, evidence.longest)
            if any(evidence.raises(first, stop) for first in firsts):
                episode.raises.append(stop - 1)
                continue
            for first in firsts:
                if self._is_long_enough(first, stop) and evidence.clears(first, stop, episode.first, self._quiet):
                    episode.recovery = range(first, stop)
                    self._learn(stop)
                    return stop
        return high

    def _is_long_enough(self, first: int, stop: int) -> bool:
        totals = self.evidence.totals
        if self._is_drift and stop - first < self.evidence.longest:
            return stop - first >= self._quiet and totals.ends[stop - 1] - totals.starts[first] >= _QUIET_AFTER_DRIFT
        return stop - first >= self._quiet
