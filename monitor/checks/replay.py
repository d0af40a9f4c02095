"""The evidence rule: look back over 1, 2, 4 ... entries, oldest to newest, and raise and clear incidents."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from monitor.checks.batch import Part
from monitor.checks.running_totals import RunningTotals
from monitor.tables import Bools, Ints

_SCREENED_AT_ONCE = 256


@dataclass(frozen=True)
class Reading:
    """What a stretch showed."""

    value: float  # NaN where undefined
    failing: bool  # on the wrong side of the limit, by chance or not
    words: str


class Evidence(ABC):
    """One metric of one class over time, against its limit. Column 0 of its totals counts the settled cases."""

    longest = 2048  # entries in a stretch

    def __init__(self, class_index: int, limit: float, width: int) -> None:
        self.class_index, self.limit = class_index, limit
        self.totals = RunningTotals(width)

    def rewind(self, time: int) -> None:
        self.totals.rewind(time)

    @abstractmethod
    def extend(self, part: Part) -> None: ...

    @abstractmethod
    def suspects(self, first: Ints, stop: Ints) -> Bools:
        """A quick screen of many stretches, which lets through those that raise."""

    @abstractmethod
    def raises(self, first: int, stop: int) -> bool: ...

    @abstractmethod
    def clears(self, firsts: list[int], stop: int, incident_first: int, quiet: int) -> bool:
        """Whether one of these stretches, shortest first, shows a recovery. It needs `quiet` entries."""

    @abstractmethod
    def read(self, first: int, stop: int, *, settled: bool = False) -> Reading:
        """`settled` leaves out the windows that get the benefit of the doubt."""


@dataclass
class Episode:
    """An incident, as positions in a totals."""

    first: int
    raises: list[int]  # every entry that raised it, first or again
    cleared: int | None = None
    words: str = ""


class Replay:
    def __init__(self, evidence: Evidence, quiet: int, fixes: Sequence[int]) -> None:
        self.evidence, self.quiet, self.fixes = evidence, quiet, fixes
        self.episodes: list[Episode] = []
        self._lengths = [2**power for power in range(evidence.longest.bit_length())]

    def advance(self, done: int) -> None:
        """Decides the entries from `done` on, forgetting what was decided about them before."""
        self._forget(done)
        totals = self.evidence.totals
        for low, high in pairwise([0, *map(totals.position, self.fixes), len(totals)]):
            position = max(low, done)
            while position < high:
                last = self.episodes[-1] if self.episodes and self.episodes[-1].first >= low else None
                if last is None:
                    position = self._search(low, position, high)
                elif last.cleared is None:
                    position = self._follow(last, position, high)
                else:
                    position = self._search(last.cleared + 1, position, high)

    def latest_alarm(self, episode: Episode) -> int:
        """The first entry of the stretch that last raised an incident."""
        if len(episode.raises) == 1:
            return episode.first
        cut, stop = (position + 1 for position in episode.raises[-2:])
        return next(first for first in self._firsts(cut, stop) if self.evidence.raises(first, stop))

    def _firsts(self, cut: int, stop: int) -> list[int]:
        """Of the stretches that end at `stop` and reach back no further than `cut`, shortest first."""
        return [max(stop - length, cut) for length in self._lengths[: (stop - cut - 1).bit_length() + 1]]

    def _forget(self, done: int) -> None:
        while self.episodes and self.episodes[-1].raises[0] >= done:
            self.episodes.pop()
        if self.episodes:
            last = self.episodes[-1]
            del last.raises[bisect_left(last.raises, done) :]
            if last.cleared is not None and last.cleared >= done:
                last.cleared = None

    def _search(self, cut: int, position: int, high: int) -> int:
        """Looks for the next incident, and returns the next entry to decide."""
        stops = np.arange(position, min(position + _SCREENED_AT_ONCE, high)) + 1
        lengths = np.array(self._lengths)
        rows, columns = np.nonzero(lengths // 2 < (stops - cut)[:, None])  # longer ones are all cut to the same
        stop = stops[rows]
        first = np.maximum(stop - lengths[columns], cut)
        suspect = self.evidence.suspects(first, stop)
        for begin, end in zip(first[suspect].tolist(), stop[suspect].tolist(), strict=True):
            if self.evidence.raises(begin, end):
                self.episodes.append(Episode(begin, [end - 1], words=self.evidence.read(begin, end).words))
                return int(end)
        return int(stops[-1])

    def _follow(self, episode: Episode, position: int, high: int) -> int:
        """Follows an open incident until it clears, and returns the next entry to decide."""
        evidence = self.evidence
        for stop in range(position + 1, high + 1):
            cut = episode.raises[-1] + 1
            firsts = self._firsts(cut, stop)
            if any(evidence.raises(first, stop) for first in firsts):
                episode.raises.append(stop - 1)
            elif stop - cut >= self.quiet and evidence.clears(firsts, stop, episode.first, self.quiet):
                episode.cleared = stop - 1
                return stop
        return high
