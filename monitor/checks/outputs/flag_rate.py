"""Too few flags: even if every flagged row were a case, the class could not keep its recall."""

import numpy as np

from monitor.checks.evidence import Reading
from monitor.checks.outputs.blocks import Blocks, sums_since
from monitor.checks.outputs.episodes import quiet_stretch
from monitor.checks.tails import CLEAR_LEVEL, RAISE_LEVEL, may_raise, too_few
from monitor.config import Model
from monitor.results import Baseline, Subject
from monitor.stats.counts import ClassCounts
from monitor.stats.ragged import ratio
from monitor.tables import Bools, Floats, Ints, Windows
from monitor.windows import DAY, WEEK
from monitor.wording import percent

_FEWER_CASES = 2  # times fewer than in the baseline, which the limit allows for
_FEWER_FLAGS = 10  # times fewer than at first, which is the limit while no label tells how many flags are needed
_UNFLOORED = 0.5  # of the baseline's recall, where no floor says how much is needed
_FIRST_DAYS = 28 * DAY
_A_NEW_NORMAL = 8 * WEEK  # without an alarm. Sooner, a ticket ends only when half of the usual flags are back


class FlagRate:
    def __init__(self, model: Model, index: int, windows: Windows, blocks: Blocks, baseline: Baseline | None) -> None:
        self.subject = Subject(kind="output", class_name=model.classes[index], metric="flag_rate")
        size = _effective_rows(model, windows)
        self.blocks, self._size = blocks, blocks.sum(size)
        self._flagged = blocks.sum(size * _flagged_share(windows, index))
        self._usual, limits = _from_baseline(model, index, baseline, len(blocks)) or self._from_first_days()
        self._limits, self.limit = limits, float(limits[-1]) if len(limits) and limits[-1] > 0 else None
        self.first = blocks.run_starts(self._flagged < limits * self._size)
        each = np.arange(len(blocks))
        self.alarms = self._are_too_few(each) | self._are_too_few(self.first)

    def _from_first_days(self) -> tuple[Floats, Floats]:
        """Each block is held against the earlier ones among them."""
        blocks = self.blocks
        count = int(blocks.start.searchsorted(blocks.start[:1] + _FIRST_DAYS).sum())
        flagged, size = (np.append(0, np.cumsum(side[:count])) for side in (self._flagged, self._size))
        earlier = np.minimum(np.arange(len(blocks)), count)
        usual = np.nan_to_num(ratio(flagged[earlier], size[earlier]))
        return usual, usual / _FEWER_FLAGS

    def _are_too_few(self, first: Ints) -> Bools:
        flagged, size, limits = sums_since(first, self._flagged), sums_since(first, self._size), self._limits[first]
        alarms = may_raise(flagged, size, limits) & ~self._is_a_quiet_time(first)
        for block in np.flatnonzero(alarms).tolist():
            alarms[block] = too_few(flagged.item(block), size.item(block), limits.item(block), RAISE_LEVEL)
        return alarms

    def _is_a_quiet_time(self, first: Ints) -> Bools:
        """Whether a stretch is shorter than a day, and the same hours of the day before were not clearly busier."""
        blocks = self.blocks
        bounds = (
            blocks.end.searchsorted(blocks.start[first] - DAY, "right"),
            blocks.start.searchsorted(blocks.end - DAY),
        )
        flagged, size = (
            np.diff(np.append(0, np.cumsum(side))[list(bounds)], axis=0)[0] for side in (self._flagged, self._size)
        )
        return np.asarray((blocks.days_since(first) < 0.9) & (flagged <= 2 * self._limits[first] * size))

    def read(self, stretch: range, when: str) -> Reading:
        part = slice(stretch.start, stretch.stop)
        share, rows = float(np.nan_to_num(ratio(*self._totals(stretch)))), self.blocks.rows[part].sum()
        words = f"{percent(share)} of {rows:,.0f} rows were flagged {when}"
        usual = f", against {percent(self._usual[stretch.start])} as a rule" if self._usual[stretch.start] else ""
        return Reading(share, share < self._limits[stretch.start], words + usual)

    def recovered(self, began: int, last_alarm: int, stop: int) -> bool:
        if (quiet := quiet_stretch(self.blocks, began, last_alarm, stop)) is None:
            return False
        flagged, size = self._totals(quiet)
        silence = self.blocks.end[stop - 1] - self.blocks.end[last_alarm]
        if flagged < size * self._usual[last_alarm] / 2 and silence < _A_NEW_NORMAL:
            return False
        return too_few(float(size - flagged), float(size), 1 - self._limits[last_alarm], CLEAR_LEVEL)

    def newest(self) -> range:
        return self.blocks.newest(WEEK, len(self.blocks))

    def _totals(self, stretch: range) -> tuple[Floats, Floats]:
        return self._flagged[stretch.start : stretch.stop].sum(), self._size[stretch.start : stretch.stop].sum()


def _from_baseline(model: Model, index: int, baseline: Baseline | None, blocks: int) -> tuple[Floats, Floats] | None:
    """The usual share of flags, and the least.

    The share of caught cases comes from precision, which is right even where only flagged rows get a label.
    """
    if baseline is None:
        return None
    counts, usual = ClassCounts.of(baseline.total.confusion), _flagged_share(baseline.total, index)[0]
    precision, recall = (counts.value(metric)[0, index] for metric in ("precision", "recall"))
    if not recall > 0:
        return None
    floor = model.floors.get(model.classes[index], {}).get("recall")
    needed = min(floor.limit / recall, 1) if floor else _UNFLOORED
    return np.full(blocks, usual), np.full(blocks, usual * precision * needed / _FEWER_CASES)


def _flagged_share(windows: Windows, index: int) -> Floats:
    total = windows.confusion.total(windows.predicted)
    return np.nan_to_num(ratio(windows.predicted, total))[:, index]


def _effective_rows(model: Model, windows: Windows) -> Floats:
    rows, cells = windows.rows.astype(np.float64), windows.confusion
    if not (model.predictions.weight or model.predictions.cluster):
        return rows
    kish = ratio(cells.sum(cells.weight) ** 2, cells.sum(cells.squares)) / model.questions
    return np.minimum(rows, np.nan_to_num(kish))
