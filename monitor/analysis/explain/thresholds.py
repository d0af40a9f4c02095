"""A threshold that moved. It is read from the decisions, so it is found whether or not the config tells of it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from monitor.analysis.explain.dating import scores_stepped
from monitor.analysis.explain.falls import FAIRLY_SURE, Fall, finest_calendar
from monitor.analysis.explain.ground import to_the_newest
from monitor.analysis.explain.rates import Contrast, Observed, Rate, between, withdrawal
from monitor.analysis.sample import Sample
from monitor.config import Model
from monitor.tables import Bools
from monitor.windows import DAY, EARLIEST, LATEST, WEEK, Span


@dataclass(frozen=True, eq=False)
class ThresholdChange:
    since: int
    until: int | None  # when it was put back
    old: float  # as logged, like `new`
    new: float
    where: dict[str, str]
    differs: Bools  # by row of the cases: whether the old threshold would have decided otherwise
    is_configured: bool  # the config gives the new one

    @property
    def span(self) -> Span:
        return Span(self.since, LATEST if self.until is None else self.until)

    def undone(self, rate: Rate, rows: Observed) -> Observed:
        """As the old threshold would have decided."""
        differs = rows.sample.pick(self.differs)
        return rows.take(~differs) if rate.metric == "precision" else replace(rows, success=rows.success ^ differs)


def threshold_change(rows: Sample, fall: Fall) -> ThresholdChange | None:
    """Rows of the fall that are passed at scores which were always flagged before it, or the other way round."""
    model, cases, reference = rows.model, rows.cases, fall.contrast.before
    if not cases.rows.ranks_every_class or reference.sample.offline:
        return None
    index = fall.rate.class_index if model.positive_index is None else model.positive_index
    every = between(to_the_newest(rows), int(reference.time[0]), LATEST)
    cut = len(between(every, EARLIEST, fall.since)) * 3 // 4  # the threshold may have moved before the fall's date
    earlier, later = every.take(slice(cut)), every.take(slice(cut, None))
    lost, gained = decided_otherwise(later, earlier, index)
    time = later.pick(cases.rows.time)
    is_during = time < min(fall.span.end, rows.scope.end or LATEST)
    rose = lost[is_during].sum() > gained[is_during].sum()
    is_changed = lost if rose else gained
    changed = later.take(is_changed & is_during)
    if not len(changed):
        return None
    scores = changed.rows.score(index)
    ends = [model.as_logged(float(end), index) for end in (scores.min(), scores.max())]
    old, new = (_as_configured(model, end, ends) for end in (ends if rose else reversed(ends)))
    first = int(changed.rows.time[0])
    entries = [entry for entry in model.threshold if entry.value == new and entry.start and entry.start <= first]
    since = max((entry.start or first for entry in entries), default=finest_calendar(model).window_of(first)[0])
    where = {name: " or ".join(own) for entry in entries if entry.start == since for name, own in entry.where.items()}
    last = time[is_changed][-1]
    restored = (entry.start for entry in model.threshold if entry.value == old and entry.start and entry.start > last)
    if (until := withdrawal(time, is_changed)) is not None:  # the config only dates what the rows show
        until = next((start for start in restored if start <= time[-1]), until)
    differs = np.zeros(len(cases.rows), bool)
    differs[changed.positions] = True
    is_given = any(entry.value == new and (entry.start or EARLIEST) <= first for entry in model.threshold)
    change = ThresholdChange(since, until, old, new, where, differs, is_given or not model.predictions.predicted)
    return None if _moved_with_the_scores(change, rows, fall) else change


def decided_otherwise(rows: Sample, reference: Sample, class_index: int) -> tuple[Bools, Bools]:
    """The rows that passed though the reference's thresholds would have flagged them, and the other way round."""
    was, now = _decisions(reference, class_index), _decisions(rows, class_index)
    keys = list(now.columns.drop(["score", "flagged"]))
    # The threshold lay between the highest score that passed and the lowest that was flagged.
    was = was.assign(passed=was.score.mask(was.flagged), reached=was.score.where(was.flagged))
    cuts = now[keys].merge(was.groupby(keys, dropna=False).agg({"passed": "max", "reached": "min"}), "left", keys)
    lost = ~now.flagged & (now.score >= np.maximum(cuts.passed, cuts.reached))
    gained = now.flagged & (now.score <= np.minimum(cuts.passed, cuts.reached))
    return lost.to_numpy(), gained.to_numpy()


def _moved_with_the_scores(change: ThresholdChange, rows: Sample, fall: Fall) -> bool:
    """Whether it kept the decisions as they were, as after a recalibration. The old one means nothing on that scale.

    A threshold that is raised against a flood of flags keeps their number too. But then the rate steps down, and the
    old one would have just kept it.
    """
    flags = Rate("flag_rate", fall.rate.class_index)
    week = between(rows, change.since - WEEK, min(change.since + WEEK, change.span.end))
    actual = _around(change, flags.observe(week), fall)
    at_old = replace(actual, after=change.undone(flags, actual.after))
    if not actual.has_enough or abs(at_old.drop) <= abs(actual.drop):
        return False
    if fall.may_have_begun(change.since) and not scores_stepped(actual, flags.class_index):
        return False  # the fall is dated a little off, and the days in between were poor by chance
    actual = _around(change, fall.history.between(int(fall.contrast.before.time[0]), fall.span.end), fall)
    at_old = replace(actual, after=change.undone(fall.rate, actual.after))
    return actual.sureness < FAIRLY_SURE or at_old.sureness <= -FAIRLY_SURE


def _around(change: ThresholdChange, history: Observed, fall: Fall) -> Contrast:
    """Before and after it, on its own side of the fall's start unless the two came together."""
    if change.since >= fall.since + DAY:
        history = history.between(fall.since)
    elif change.since <= fall.since - DAY:
        history = history.between(EARLIEST, fall.since)
    return Contrast(history.between(EARLIEST, change.since), history.between(change.since))


def _decisions(sample: Sample, class_index: int) -> pd.DataFrame:
    """With all that a threshold may depend on."""
    cases, rows = sample.cases, sample.rows
    keys = [cases.columns[name] for name in sample.model.threshold_columns if name in cases.columns]
    keys.append(np.zeros(len(cases.rows), np.int8) if cases.version is None else cases.version)
    columns = {f"key {number}": sample.pick(key) for number, key in enumerate(keys)}
    return pd.DataFrame({**columns, "score": rows.score(class_index), "flagged": rows.predicted == class_index})


def _as_configured(model: Model, seen: float, ends: list[float]) -> float:
    """The config's value, if one is near. The rows only show a threshold to within the gaps between their scores."""
    near = abs(ends[1] - ends[0]) / 4
    values = [entry.value for entry in model.threshold if abs(entry.value - seen) <= near]
    return min(values, key=lambda value: abs(value - seen), default=float(f"{seen:.3g}"))
