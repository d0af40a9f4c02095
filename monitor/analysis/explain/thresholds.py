"""A threshold that moved. It is read from the decisions, so it is found whether or not the config tells of it."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.analysis.explain.dating import scores_stepped
from monitor.analysis.explain.falls import FAIRLY_SURE, Fall, finest_calendar
from monitor.analysis.explain.ground import to_the_newest
from monitor.analysis.explain.rates import Contrast, Observed, Rate, withdrawal
from monitor.analysis.features import as_text, stacked
from monitor.analysis.sample import Sample
from monitor.config import Model
from monitor.refresh.cases import Texts
from monitor.tables import Bools, Ints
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
    every = to_the_newest(rows).between(int(reference.time[0]), LATEST)
    cut = len(every.between(EARLIEST, fall.since)) * 3 // 4  # the threshold may have moved before the fall's date
    earlier, later = every.take(slice(cut)), every.take(slice(cut, None))
    lost, gained = decided_otherwise(later, earlier, index)
    time = later.time
    is_during = time < min(fall.span.end, rows.scope.end or LATEST)
    rose = lost[is_during].sum() > gained[is_during].sum()
    is_changed = lost if rose else gained
    changed = later.take(is_changed & is_during)
    if not len(changed):
        return None
    scores = changed.score(index)
    ends = [model.as_logged(float(end), index) for end in (scores.min(), scores.max())]
    old, new = (_as_configured(model, end, ends) for end in (ends if rose else reversed(ends)))
    first = changed.time_at(0)
    entries = [entry for entry in model.threshold if entry.value == new and entry.start and entry.start <= first]
    since = max((entry.start or first for entry in entries), default=finest_calendar(model).window_of(first)[0])
    where = {name: " or ".join(own) for entry in entries if entry.start == since for name, own in entry.where.items()}
    last = time[is_changed][-1]
    restored = (entry.start for entry in model.threshold if entry.value == old and entry.start and entry.start > last)
    if (until := withdrawal(time, is_changed)) is not None:  # the config only dates what the rows show
        until = next((start for start in restored if start <= time[-1]), until)
    differs = np.zeros(len(cases.rows), bool)
    differs[changed.selection] = True
    is_given = any(entry.value == new and (entry.start or EARLIEST) <= first for entry in model.threshold)
    change = ThresholdChange(since, until, old, new, where, differs, is_given or not model.predictions.predicted)
    return None if _moved_with_the_scores(change, rows, fall) else change


def decided_otherwise(rows: Sample, reference: Sample, class_index: int) -> tuple[Bools, Bools]:
    """The rows that passed though the reference's thresholds would have flagged them, and the other way round."""
    was_group, group, count = _groups(reference, rows)
    was, now = (side.pick(side.cases.rows.predicted) == class_index for side in (reference, rows))
    # The threshold lay between the highest score that passed and the lowest that was flagged.
    passed, reached, earlier = np.full(count, -np.inf), np.full(count, np.inf), reference.score(class_index)
    np.maximum.at(passed, was_group[~was], earlier[~was])
    np.minimum.at(reached, was_group[was], earlier[was])
    is_known, score = np.isfinite(passed) & np.isfinite(reached), rows.score(class_index)
    highest, lowest = (np.where(is_known, end(passed, reached), np.nan) for end in (np.maximum, np.minimum))
    return ~now & (score >= highest[group]), now & (score <= lowest[group])


def _moved_with_the_scores(change: ThresholdChange, rows: Sample, fall: Fall) -> bool:
    """Whether it kept the decisions as they were, as after a recalibration. The old one means nothing on that scale.

    A threshold that is raised against a flood of flags keeps their number too. But then the rate steps down, and the
    old one would have just kept it.
    """
    flags = Rate("flag_rate", fall.rate.class_index)
    week = rows.between(change.since - WEEK, min(change.since + WEEK, change.span.end))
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


def _groups(first: Sample, second: Sample) -> tuple[Ints, Ints, int]:
    """A number for each row of both, by all that a threshold may depend on; and how many numbers there are."""
    versions = Texts.concat([first.versions, second.versions])
    group, count = versions.codes, len(versions.values)
    for column in stacked(first, second, first.model.threshold_columns).values():
        texts = as_text(column)
        group, count = group.astype(np.intp) * len(texts.values) + texts.codes, count * len(texts.values)
        if count > len(group):
            used, group = np.unique(group, return_inverse=True)
            count = len(used)
    return group[: len(first)], group[len(first) :], count


def _as_configured(model: Model, seen: float, ends: list[float]) -> float:
    """The config's value, if one is near. The rows only show a threshold to within the gaps between their scores."""
    near = abs(ends[1] - ends[0]) / 4
    values = [entry.value for entry in model.threshold if abs(entry.value - seen) <= near]
    return min(values, key=lambda value: abs(value - seen), default=float(f"{seen:.3g}"))
