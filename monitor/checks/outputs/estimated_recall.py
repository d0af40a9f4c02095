"""Recall estimated from the scores alone, assuming that they are calibrated as in the baseline."""

from dataclasses import dataclass

import numpy as np

from monitor.checks.early_warning import chance_of_class
from monitor.checks.evidence import Reading
from monitor.checks.left_out import shows_all_misses
from monitor.checks.open_window import OpenWindow
from monitor.checks.outputs.blocks import Blocks, sums_since
from monitor.checks.outputs.episodes import quiet_stretch
from monitor.checks.standing import FEWEST_CASES
from monitor.checks.tails import RAISE_LEVEL, may_raise, too_few
from monitor.config import Model
from monitor.results import Baseline, Check, Subject
from monitor.stats.counts import ClassCounts, effective_size
from monitor.stats.ragged import ratio
from monitor.stats.sketch import sketches_of
from monitor.tables import Floats, Windows
from monitor.windows import DAY, NO_TIME, WEEK
from monitor.wording import percent

# More rows do not remove the estimate's bias, so its sample size is capped. With a floor of 0.80, the estimate must
# then be about 8 points under the floor to alarm.
_MOST_CASES, _CASES_A_DAY = 400, 50
_SHORTEST_DAYS = 1.9  # two days, since one may be unusual; under 2 because a clock change can shorten them
_CHECKED_OVER = 28 * DAY  # the span of final windows whose labels are used to correct a low estimate
_NEAR = 0.02  # a ticket clears once the estimate is no more than this under the floor
_HIGHEST_FLOOR = 0.99


@dataclass(frozen=True, eq=False)
class Expected:
    """The expected numbers of caught and missed cases in each window, given its scores."""

    caught: Floats
    missed: Floats

    @classmethod
    def of(cls, windows: Windows, baseline: Baseline, index: int) -> "Expected":
        seen = sketches_of(windows.outlook, index)
        chance = chance_of_class(seen.score, sketches_of(baseline.total.sketch, index))
        return cls(seen.runs.sum(seen.positives * chance), seen.runs.sum(seen.negatives * chance))

    def continued(self, kept: int, later: "Expected") -> "Expected":
        return Expected(np.append(self.caught[:kept], later.caught), np.append(self.missed[:kept], later.missed))


def can_estimate(baseline: Baseline, index: int) -> bool:
    """Whether the baseline has enough labels, on unflagged rows too, to calibrate the scores."""
    total = baseline.total
    has_cases = total.support[0, index] >= FEWEST_CASES and sketches_of(total.sketch, index).positives.any()
    has_hits = ClassCounts.of(total.confusion).true_positive[0, index] > 0
    return bool(has_cases and has_hits and shows_all_misses(total)[index])


class EstimatedRecall:
    def __init__(
        self, model: Model, index: int, windows: Windows, expected: Expected, blocks: Blocks, baseline: Baseline
    ) -> None:
        name = model.classes[index]
        self.subject = Subject(kind="output", class_name=name, metric="estimated_recall")
        self._floor, self.blocks = model.floors[name]["recall"].limit, blocks
        self.limit: float | None = self._floor
        counts = ClassCounts.of(windows.confusion)
        caught, missed = (
            blocks.sum(side[:, index]) * blocks.final for side in (counts.true_positive, counts.false_negative)
        )
        self._caught, self._missed = blocks.sum(expected.caught), blocks.sum(expected.missed)
        labelled = blocks.sum(windows.support[:, index].astype(np.float64)) * blocks.final
        self._missed = self._missed * self._correction(caught, missed, labelled)

        # If the baseline itself is under the floor, compare with the baseline. Its low recall already pages, and the
        # estimate would keep alarming after the model was fixed.
        floor = min(self._floor, _HIGHEST_FLOOR, ClassCounts.of(baseline.total.confusion).value("recall")[0, index])
        is_suspect = self._caught <= floor * (self._caught + self._missed)
        self.first = first = blocks.run_starts(is_suspect)
        estimate = np.nan_to_num(ratio(sums_since(first, self._caught), sums_since(first, self._caught + self._missed)))
        is_refuted = blocks.final & (ratio(sums_since(first, caught), sums_since(first, caught + missed)) >= floor)
        size = self._cases(baseline, index)
        has_lasted = (blocks.days_since(first) >= _SHORTEST_DAYS) & (blocks.start >= (baseline.end or NO_TIME))
        self.alarms = is_suspect & has_lasted & ~is_refuted & may_raise(estimate * size, size, floor)
        for block in np.flatnonzero(self.alarms).tolist():
            self.alarms[block] = too_few(estimate.item(block) * size.item(block), size.item(block), floor, RAISE_LEVEL)

    def _correction(self, caught: Floats, missed: Floats, labelled: Floats) -> Floats:
        """A factor of at most 1 on each block's expected misses.

        It is under 1 if recent labels show fewer misses than expected, as when cases become rarer.
        """
        blocks = self.blocks
        newest_final = np.maximum.accumulate(np.where(blocks.final, blocks.end, blocks.start[:1]))
        first = blocks.end.searchsorted(newest_final - _CHECKED_OVER, "right")
        seen = ratio(sums_since(first, missed), sums_since(first, caught))
        expected = ratio(*(sums_since(first, side * blocks.final) for side in (self._missed, self._caught)))
        return np.where(sums_since(first, labelled) >= FEWEST_CASES, np.fmin(ratio(seen, expected), 1), 1)

    def _cases(self, baseline: Baseline, index: int) -> Floats:
        """The effective cases in each block's run.

        They are counted from rows, since collapsed scores predict no cases.
        """
        blocks, total = self.blocks, baseline.total
        counts = ClassCounts.of(total.confusion)
        known = effective_size(counts.positives, ClassCounts.of_squares(total).positives)[0, index]
        prevalence = counts.positives[0, index] / (counts.positives + counts.negatives)[0, index]
        most = np.clip(_CASES_A_DAY * blocks.days_since(self.first), FEWEST_CASES, _MOST_CASES)
        usual = sums_since(self.first, blocks.rows) * prevalence
        # Too few expected cases: there may have been none.
        cases = np.where(usual >= FEWEST_CASES, np.minimum(usual, most), 0)
        return np.asarray(cases * known / (cases + known))

    def _estimate(self, stretch: range) -> float:
        """0 if the scores suggest no case at all."""
        caught, missed = (side[stretch.start : stretch.stop].sum() for side in (self._caught, self._missed))
        return float(caught / (caught + missed)) if caught else 0.0

    def read(self, stretch: range, when: str) -> Reading:
        value = self._estimate(stretch)
        words = f"the scores suggest a recall of {percent(value)} {when}; the floor is {percent(self._floor)}"
        return Reading(value, value < self._floor, words)

    def recovered(self, began: int, last_alarm: int, stop: int) -> bool:
        quiet = quiet_stretch(self.blocks, began, last_alarm, stop)
        return quiet is not None and self._estimate(quiet) >= self._floor - _NEAR

    def doubted(self, check: Check, still_open: OpenWindow | None) -> Check:
        return check  # part of a day is too unrepresentative for a warning

    def newest(self) -> range:
        """The last week, or the present low run if there is one.

        Collapsed scores predict no cases, so those blocks would have no weight in the week's estimate.
        """
        stop = len(self.blocks)
        return range(self.first[-1], stop) if self.first[-1] < stop - 1 else self.blocks.newest(WEEK, stop)
