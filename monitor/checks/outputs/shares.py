"""Whether a share of the newest rows lies far from those of earlier days. This opens no ticket."""

from dataclasses import dataclass

import numpy as np

from monitor.checks.outputs.blocks import FEWEST_ROWS, Blocks
from monitor.checks.tails import RAISE_LEVEL, too_few
from monitor.stats.ragged import Runs
from monitor.tables import Bools, Floats, Ints
from monitor.windows import DAY, HOUR, WEEK

_FAR = 4  # a share, or its odds, is far from another if they differ by this factor
_REMEMBERED, _FEWEST_REMEMBERED = 9 * WEEK, 9  # a time, and blocks
_CLEARLY = 0.8
_LEAST_SURGE = 0.15
_DAYS_TO_SPARE_ONE = 14


@dataclass(frozen=True)
class Share:
    count: float
    size: float

    @property
    def value(self) -> float:
        return self.count / self.size

    def is_under(self, line: float) -> bool:
        """Whether the share is significantly under `line`."""
        return 0 < line < 1 and too_few(self.count, self.size, line, RAISE_LEVEL)

    def is_clearly_under(self, line: float) -> bool:
        return self.is_under(line) and self.value < _CLEARLY * line

    def is_far_under(self, line: float) -> bool:
        return self.is_under(line / 2) and self.value < line / _FAR


@dataclass(frozen=True, eq=False)
class Shares:
    """For each block, a count of some kind of row, out of `size` rows."""

    blocks: Blocks
    count: Floats
    size: Floats
    is_calm: Bools  # outside alarms

    def of(self, stretch: range) -> Share:
        return Share(*(float(side[stretch.start : stretch.stop].sum()) for side in (self.count, self.size)))

    def collapsed_from(self, share: Share, stop: int) -> float | None:
        """If `share` is far under the lowest days before block `stop`, returns the usual share. Else None."""
        earlier = self._remembered(stop)
        if self._time_of(earlier) < WEEK - HOUR:  # under a week of history may not include a weekend
            return None
        values = self.count[earlier] / self.size[earlier]
        return self._usual(earlier) if share.is_far_under(-self._highest(-values, earlier)) else None

    def surged_from(self, share: Share, stop: int, *, is_partial: bool) -> float | None:
        """If `share` is far over the highest days before block `stop`, returns the usual share. Else None."""
        earlier = self._remembered(stop)
        if share.value < _LEAST_SURGE or not len(earlier):
            return None
        values = self.count[earlier] / self.size[earlier]
        low = np.quantile(values, 0.25)
        unlike = np.flatnonzero(values <= low + max(share.value - low, 0) / _FAR)
        # Drop the newest blocks that are part of this same surge.
        earlier, values = earlier[: unlike[-1] + 1], values[: unlike[-1] + 1]
        if self._time_of(earlier) < DAY - HOUR:
            return None
        # A nightly batch can dominate the first hours of a window. So the count must also exceed that of whole windows.
        if is_partial and share.count < max(1.5 * self._highest(self.count[earlier], earlier), FEWEST_ROWS / 2):
            return None
        high = self._highest(values, earlier)
        is_far = share.value >= max(high + _LEAST_SURGE, _FAR * high / (1 + (_FAR - 1) * high))
        is_sure = Share(share.size - share.count, share.size).is_under(1 - max(high, 1 / share.size))
        return self._usual(earlier) if is_far and is_sure else None

    def lowest_stretch(self, usual: float) -> range:
        """The stretch ending at the newest block that is most significantly under `usual`."""
        recent = self.blocks.newest(_REMEMBERED, len(self.blocks))
        count, size = (np.cumsum(side[recent.start :][::-1]) for side in (self.count, self.size))
        return range(recent.stop - 1 - int(np.argmax((usual * size - count) / np.sqrt(size))), recent.stop)

    def low_of_same_hours(self, stretch: range) -> float | None:
        """How low the share ran in the same hours of earlier days. None until a week of those has passed."""
        blocks, earlier = self.blocks, self._remembered(stretch.start)
        if self._time_of(earlier) < WEEK - HOUR:
            return None
        start, end = blocks.start[earlier], blocks.end[earlier]
        since, length = blocks.start[stretch.start], min(blocks.end[-1] - blocks.start[stretch.start], WEEK)
        begins = since - DAY * np.arange(-(-length // DAY), (since - start[0]) // DAY + 1)
        bounds = np.unique([end.searchsorted(begins, "right"), start.searchsorted(begins + length)], axis=1)
        count, size = (
            np.diff(np.append(0, side[earlier].cumsum())[bounds], axis=0) for side in (self.count, self.size)
        )
        return -_nearly_highest(-count[size > 0] / size[size > 0]) if size.any() else None

    def _remembered(self, stop: int) -> Ints:
        calm = np.flatnonzero(self.is_calm[:stop] & (self.size[:stop] > 0))
        ends = self.blocks.end[calm]
        return calm[-max(int((ends > ends[-1:] - _REMEMBERED).sum()), _FEWEST_REMEMBERED) :]

    def _time_of(self, some: Ints) -> int:
        return int(self.blocks.end[some[-1]] - self.blocks.start[some[0]]) if len(some) else 0

    def _usual(self, some: Ints) -> float:
        return float(self.count[some].sum() / self.size[some].sum())

    def _highest(self, values: Floats, some: Ints) -> float:
        """Takes each day's highest block, so that a peak that comes every night counts as usual."""
        return _nearly_highest(Runs.of_equal(self.blocks.start[some] // DAY).reduce(np.maximum, values))


def _nearly_highest(by_day: Floats) -> float:
    """The highest value, or the second highest if there are enough days to ignore one outlier."""
    return float(np.sort(by_day)[-2 if len(by_day) >= _DAYS_TO_SPARE_ONE else -1])
