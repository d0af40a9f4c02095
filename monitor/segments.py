"""A model's summaries by segment value. There are very many, so they are loaded on demand, a day at a time."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from monitor.tables import Ints, Windows
from monitor.windows import DAY, EARLIEST, LATEST

_SUMMARIES_IN_A_CHUNK = 5_000


@dataclass(eq=False)
class SegmentDay:
    """The segment summaries of the windows that start on one UTC day, ordered by start.

    Once they are stored, the store replaces `load` with a read from the state, which frees their memory.
    """

    load: Callable[[], Windows]

    @classmethod
    def holding(cls, summaries: Windows) -> "SegmentDay":
        return cls(lambda: summaries)


@dataclass(frozen=True, eq=False)
class Segments:
    classes: int
    days: Mapping[int, SegmentDay] = field(default_factory=dict)
    kept: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # starts of the windows whose `kept` is true
    start: int = EARLIEST
    end: int = LATEST
    keep: Callable[[Windows], Windows] = field(default=lambda summaries: summaries)
    adjust: Callable[[Windows], Windows] = field(default=lambda summaries: summaries)

    @classmethod
    def of(cls, summaries: Windows) -> "Segments":
        """From summaries that are ordered by start."""
        days = {day: SegmentDay.holding(some) for day, some in summaries.by_day()}
        return cls(summaries.classes, days, np.unique(summaries.start[summaries.kept]))

    def of_version(self, version: str | None) -> "Segments":
        return replace(self, keep=lambda summaries: summaries.of_version(version))

    def adjusted(self, adjust: Callable[[Windows], Windows]) -> "Segments":
        """With a change made to them whenever they are loaded."""
        return replace(self, adjust=adjust)

    def between(self, start: int, end: int) -> "Segments":
        """Those of the windows that start from `start` on and before `end`."""
        start, end = max(self.start, int(start)), min(self.end, int(end))
        days = {day: some for day, some in self.days.items() if start // DAY <= day <= (end - 1) // DAY}
        return replace(self, days=days, start=start, end=end)

    def chunks(self) -> Iterator[Windows]:
        """All of them, oldest first, in lots of whole days that take little memory. No lot is empty."""
        lot: list[Windows] = []
        count = 0
        for day in sorted(self.days):
            summaries = self.keep(self.days[day].load())
            lot.append(summaries.starting_between(self.start, self.end))
            if (count := count + len(lot[-1])) >= _SUMMARIES_IN_A_CHUNK:
                yield self._marked(lot)
                lot, count = [], 0
        if count:
            yield self._marked(lot)

    def load(self) -> Windows:
        """All of them at once. Choose a short range with `between` first."""
        return Windows.concat([Windows.blank(0, self.classes), *self.chunks()])

    def _marked(self, lot: list[Windows]) -> Windows:
        """Sets `kept` on loading, so that no stored day has to be rewritten when rows expire."""
        summaries = self.adjust(Windows.concat(lot))
        return summaries.replace(kept=np.isin(summaries.start, self.kept))
