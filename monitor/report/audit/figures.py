"""One metric of one class, version or segment over some windows, as a number and in plain words."""

from dataclasses import dataclass

import numpy as np

from monitor.config import Model
from monitor.results import Subject, VersionResult
from monitor.stats.counts import from_share
from monitor.stats.kernels import MetricInputs, area_cases, effective_trials
from monitor.stats.pooling import pool
from monitor.stats.ragged import ratio
from monitor.tables import AREAS, Floats, Windows
from monitor.wording import capitalised, metric_name, plural

RECALL_LOST = 0.15  # a fall this large counts, whatever the floor

_DEEDS = {
    "recall": "it caught {share} cases of class {name}",
    "precision": "it was right about {share} rows that it flagged as class {name}",
    "specificity": "it rightly left alone {share} rows that were not of class {name}",
    "accuracy": "it was right about {share} rows",
}


@dataclass(frozen=True)
class Figure:
    subject: Subject
    value: float
    counts: str  # what it rests on

    @classmethod
    def of(cls, model: Model, subject: Subject, windows: Windows) -> "Figure | None":
        """None where the metric is undefined."""
        metric, index = subject.metric, class_index_of(model, subject)
        total = pool(windows if metric in AREAS else windows.without_scores())
        if not len(total) or np.isnan(value := values_of(total, metric, index)[0]):
            return None
        if metric in _DEEDS and not model.has_weights:
            right, wrong = (side[0, index] for side in MetricInputs(total).outcomes.trials(metric))
            counts = f"{right:,.0f} of {right + wrong:,.0f}"
        else:
            counts = "weighted" if model.has_weights else f"over {plural(total.support[0, index], 'case')}"
        return cls(subject, float(value), counts)

    def words(self, limit: float | None = None) -> str:
        """Such as "it caught 37 of every 100 cases of class 1 (1,385 of 3,776)"."""
        metric, name = self.subject.metric, self.subject.class_name
        shown = in_plain(metric, self.value, limit)
        if metric in _DEEDS:
            return f"{_DEEDS[metric].format(share=shown, name=name)} ({self.counts})"
        return f"its {metric_name(metric)} for class {name} was {shown} ({self.counts})"


def in_plain(metric: str, value: float, other: float | None = None) -> str:
    """Such as "37 of every 100". It is finer where it would else look like none, all, or the `other` value."""
    alike = {0, 1, other} - {None, value}
    digits = next((n for n in (2, 3) if all(round(value, n) != round(one or 0, n) for one in alike)), 4)
    if metric not in _DEEDS:
        return f"{value:.{digits}f}"
    return f"{value * 10**digits:,.0f} of every {10**digits:,}"


def class_index_of(model: Model, subject: Subject) -> int:
    """Every class has the same accuracy."""
    return 0 if subject.class_name is None else model.classes.index(subject.class_name)


def values_of(windows: Windows, metric: str, class_index: int) -> Floats:
    if metric in AREAS:
        return np.asarray(getattr(windows, metric)[:, class_index])
    right, wrong = MetricInputs(windows).outcomes.trials(metric)
    return from_share(metric, ratio(right, right + wrong)[:, class_index])


def cases_of(windows: Windows, metric: str) -> Floats:
    """(N, K) the effective number of rows that a metric rests on."""
    inputs = MetricInputs(windows)
    if metric == "accuracy":
        return np.broadcast_to(windows.labeled[:, None], windows.support.shape).astype(float)
    return area_cases(inputs, "pr_auc") if metric in AREAS else effective_trials(inputs, metric)


def windows_of(version: VersionResult, segment: tuple[str, str] | None) -> Windows:
    if segment is None:
        return version.windows
    own = [_of_segment(chunk, segment) for chunk in version.segments.chunks()]
    return Windows.concat([version.windows.take(slice(0)), *own])


def whose(subject: Subject, version: str | None = None) -> str:
    """Such as "recall of class 1 where region = eu"."""
    return (
        metric_name(subject.metric)
        + ("" if subject.class_name is None else f" of class {subject.class_name}")
        + ("" if subject.segment is None else f" where {' = '.join(subject.segment)}")
        + ("" if version is None else f" in version {version}")
    )


def floor_of(model: Model, subject: Subject) -> float | None:
    floors = model.floors_for(*subject.segment) if subject.segment else model.floors
    floor = (model.overall_floors if subject.class_name is None else floors.get(subject.class_name, {})).get(
        subject.metric
    )
    return floor.limit if floor else None


def yardsticks(model: Model, version: VersionResult, subject: Subject) -> str:
    """The floor and the baseline's figure in a sentence, which is empty without either."""
    parts = []
    if (limit := floor_of(model, subject)) is not None:
        parts.append(f"the floor is {in_plain(subject.metric, limit)}")
    if baseline := version.baseline:
        summary = _of_segment(baseline.segments, subject.segment) if subject.segment else baseline.total
        if usual := Figure.of(model, subject, summary):
            parts.append(f"in the baseline it was {in_plain(subject.metric, usual.value, limit)}")
    return f"{capitalised(', and '.join(parts))}." if parts else ""


def _of_segment(summaries: Windows, segment: tuple[str, str]) -> Windows:
    column, value = (np.array(text, object) for text in segment)
    return summaries.where((summaries.segment == column) & (summaries.value == value))


def largest_run(values: Floats) -> tuple[float, slice]:
    """The neighbours with the largest sum, and that sum."""
    sums = np.append(0, np.cumsum(values))
    stop = int((sums - np.minimum.accumulate(sums)).argmax())
    first = stop - int(sums[stop::-1].argmin())
    return float(sums[stop] - sums[first]), slice(first, stop)
