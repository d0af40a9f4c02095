"""Summaries for a backtest, which counts a window anew whenever labels arrive but sorts its scores only when needed.

Counts are always exact. No check reads the areas of a provisional window, so they wait until it is final. Labels that
come later still change them once they have moved a class's number of cases by 1%.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.engine.interface import Rejections, WindowPlan
from monitor.engine.past_rows import RowsAt
from monitor.stats.counts import ClassCounts
from monitor.stats.ragged import Runs
from monitor.stats.summarise import SCORE_COLUMNS
from monitor.tables import Bools, Windows
from monitor.windows import DAY

_CASES_THAT_MAY_MOVE = 0.01
_IDENTITY = ("start", "end", "version", "segment", "value")


@dataclass(frozen=True, eq=False)
class Recounter:
    rows: RowsAt  # as they stand at the present step
    scored: dict[int, Windows]  # by day: the last summaries made with scores. It is updated, and serves the next step

    def summarise(self, plan: WindowPlan) -> tuple[Windows, Rejections]:
        counted, rejections = self.rows.count(plan)
        days = np.unique(plan.starts // DAY).tolist()
        scored = Windows.concat([counted.take(slice(0)), *(self.scored[day] for day in days if day in self.scored)])
        places = {key: own[0] for key, own in scored.indexes_by(*_IDENTITY).items()}
        keys = zip(*(getattr(counted, name).tolist() for name in _IDENTITY), strict=True)
        place = np.array([places.get(key, len(scored)) for key in keys], np.int64)
        earlier = Windows.concat([scored, Windows.blank(1, counted.classes)]).take(place)  # blank where there is none

        is_stale = (place == len(scored)) | _has_moved(counted, earlier, plan.final_before)
        is_due = np.isin(plan.starts, counted.start[is_stale])
        fresh = [self._score(plan.take(run)) for run in Runs.of_equal(is_due).slices() if is_due[run.start]]
        scores: dict[str, Any] = {name: getattr(earlier, name) for name in (*SCORE_COLUMNS, "outlook", "scoring")}
        recounted = counted.replace(**scores).where(~np.isin(counted.start, plan.starts[is_due]))
        return Windows.concat([recounted, *fresh]), rejections

    def _score(self, plan: WindowPlan) -> Windows:
        summaries = self.rows.whole.summarise(plan)[0].by_start()
        for day, own in summaries.replace(final=summaries.end <= plan.final_before).by_day():
            others = [old.where(~np.isin(old.start, own.start)) for old in [self.scored.get(day)] if old]
            self.scored[day] = Windows.concat([*others, own])
        return summaries


def _has_moved(counted: Windows, earlier: Windows, final_before: int) -> Bools:
    # Labels that were corrected both ways leave the number of cases as it was, but not that of right answers.
    now, before = (np.hstack((one.support, ClassCounts.of(one.confusion).true_positive)) for one in (counted, earlier))
    moved = (np.abs(now - before) > _CASES_THAT_MAY_MOVE * before).any(axis=1)
    has_other_rows = counted.rows != earlier.rows
    return np.asarray(has_other_rows | ((counted.end <= final_before) & (moved | ~earlier.final)))
