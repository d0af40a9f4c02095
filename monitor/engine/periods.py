"""The periods that inputs are profiled by, and how many rows of each that takes."""

from dataclasses import dataclass, field

import numpy as np

from monitor.config import Model
from monitor.tables import Bools, Ints, Selection
from monitor.windows import DAY, HOUR, Calendar, Width

_SAMPLE_OF_A_DAY = 2_000
_SMALLEST_SAMPLE, _LARGEST_SAMPLE = 200, 10_000


def profile_calendar(model: Model) -> Calendar:
    """The model's windows, or hours where those are shorter, which bounds the size of the state."""
    return model.calendar if model.window.nominal >= HOUR else Calendar(Width(HOUR), model.timezone)


def sample_size(model: Model) -> int:
    """About how many rows are profiled of a period that has more."""
    return min(max(_SAMPLE_OF_A_DAY * model.window.nominal // DAY, _SMALLEST_SAMPLE), _LARGEST_SAMPLE)


@dataclass(frozen=True, eq=False)
class Periods:
    """Oldest first. There may be gaps between them."""

    start: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    end: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    def __len__(self) -> int:
        return len(self.start)

    def take(self, selection: Selection) -> "Periods":
        return Periods(self.start[selection], self.end[selection])

    def without(self, others: "Periods") -> "Periods":
        return self.take(~others.hold(self.start))

    def position_of(self, times: Ints) -> Ints:
        """Of times that they hold."""
        return self.end.searchsorted(times, "right")

    def hold(self, times: Ints) -> Bools:
        return self.meet(times, times)

    def meet(self, firsts: Ints, lasts: Ints) -> Bools:
        """Whether each span, from a first time to a last, has a time in some period."""
        return self.position_of(firsts) < self.start.searchsorted(lasts, "right")

    def met_by(self, firsts: Ints, lasts: Ints) -> Bools:
        """Whether each period has a time in some span."""
        begun = np.sort(firsts).searchsorted(self.end)
        return begun > np.sort(lasts).searchsorted(self.start)
