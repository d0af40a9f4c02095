"""The two tables that flow through the product: checked rows, and their summaries by window."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.confusion import Confusion
from monitor.windows import DAY, NO_TIME

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Objects = NDArray[np.object_]
Selection = Ints | Bools | slice | Sequence[int]
Columns = Mapping[str, NDArray[Any]]

NO_SCORES: Floats = np.empty((3, 0))
NO_WINDOWS: Ints = np.empty(0, np.int64)
NO_CLUSTER = 0
PROPORTIONS = ("recall", "precision", "specificity", "f1")
AREAS = ("pr_auc", "roc_auc")
OTHER = "(other)"  # the segment value that the smallest ones fold into
MISSING = "(missing)"  # stands for an empty segment value or version


class Scoring(Enum):
    """What a model's scores are, if it has any."""

    PROBABILITY = "probability"
    RAW = "raw"  # they only rank
    CONFIDENCE = "confidence"  # with more than two classes, only the predicted class's probability is known


@dataclass(frozen=True, eq=False)
class Rows:
    """Accepted predictions with their labels. Classes are indexes into the model's `classes`."""

    classes: int
    time: Ints
    label: Ints  # `classes` itself means unlabelled
    predicted: Ints
    # One column per class, or none at all. Of two classes one may be None: it scores 1 minus the other.
    scores: tuple[Floats | None, ...] = ()
    weight: Floats | None = None  # the prediction's weight times its outcome's
    prediction_weight: Floats | None = None
    assumed: Bools | None = None  # labelled by `unlabeled_as`
    label_time: Ints | None = None  # NO_TIME where there is none
    cluster: Ints | None = None  # a hash of the `cluster` column; NO_CLUSTER where that is empty
    copies: Ints | None = None  # how many rows each stands for. Only without scores, weights and clusters
    scoring: Scoring = Scoring.PROBABILITY

    def __len__(self) -> int:
        return len(self.time)

    def take(self, selection: Selection) -> "Rows":
        columns: dict[str, Any] = {
            name: column[selection] for name, column in vars(self).items() if isinstance(column, np.ndarray)
        }
        scores = tuple(None if column is None else column[selection] for column in self.scores)
        return Rows(self.classes, scores=scores, scoring=self.scoring, **columns)

    @property
    def ranks_every_class(self) -> bool:
        return bool(self.scores) and self.scoring is not Scoring.CONFIDENCE

    def score(self, class_index: int) -> Floats:
        column = self.scores[class_index]
        return 1 - self.score(1 - class_index) if column is None else column


@dataclass(frozen=True, eq=False)
class Windows:
    """Summaries as columns: N of them, over K classes. Each covers one window of one version and segment value.

    Weighted unless said otherwise. `monitor.stats.metrics` turns these sums into metrics, and
    `monitor.stats.pooling` adds summaries up.
    """

    start: Ints
    end: Ints
    final: Bools
    kept: Bools  # the source has since lost rows or labels, so the stored summary is kept
    version: Objects  # None: all versions together
    segment: Objects  # the column; None: all rows
    value: Objects
    rows: Ints  # unweighted, like the next three
    labeled: Ints
    sourced: Ints  # labelled by the source, not by `unlabeled_as`
    unscored: Ints  # rows that are left out for their score; not for segments. If all are, `rows` is 0
    support: Ints  # (N, K)
    confusion: Confusion
    assumed: Floats  # (N, K) by predicted class: the part of `confusion` that `unlabeled_as` labelled
    predicted: Floats  # (N, K) by predicted class: all rows, at the prediction's own weight
    rejected_cases: Ints  # (N, K) by true class: labelled rows that are left out for their score or weight
    rejected_labels: Ints  # (N, K) by predicted class: rows that count as unlabelled because their label is unusable
    # Sums of squared weights that allow for clusters and uneven days. `monitor.stats.variation` reads them.
    hour_squares: Floats  # (N, K, PROPORTIONS), from how the hours differ; 0 where that was not measured
    day_squares: Floats  # (N, K, PROPORTIONS and AREAS), from how earlier days differ; never stored
    newest: Ints  # the newest prediction time
    newest_label: Ints  # (N, K) by predicted class: the newest label time, or NO_TIME
    delay_sum: Floats  # from prediction to label, in microseconds, over `delay_count` rows
    delay_count: Ints
    delay_max: Ints
    pr_auc: Floats  # (N, K), NaN where undefined, like the next three
    pr_auc_variance: Floats
    roc_auc: Floats
    roc_auc_variance: Floats
    squared_error: Floats  # (N, K) sums; NaN without probabilities
    log_error: Floats  # (N, K) sums over the class's own cases; NaN without every class's probability
    # (N, K) of (3, n) arrays: descending scores, weight of positives, weight of negatives. None: the mirror image of
    # the other class. Read them through `monitor.stats.sketch.sketches_of`.
    sketch: Objects
    # Like `sketch` but coarser, over all rows, labelled or not, with "predicted as the class" in place of "positive".
    # Not for segments.
    outlook: Objects
    scoring: Scoring = Scoring.PROBABILITY

    @classmethod
    def blank(cls, count: int, classes: int) -> "Windows":
        """Summaries of no rows."""
        no_scores = np.empty((count, classes), object)
        no_scores.fill(NO_SCORES)
        columns: dict[str, Any] = {"delay_sum": np.zeros(count)}
        for names, value in (
            ("support rejected_cases rejected_labels", np.zeros((count, classes), np.int64)),
            ("hour_squares", np.zeros((count, classes, len(PROPORTIONS)))),
            ("day_squares", np.zeros((count, classes, len(PROPORTIONS + AREAS)))),
            ("newest_label", np.full((count, classes), NO_TIME)),
            ("start end rows labeled sourced unscored delay_count delay_max", np.zeros(count, np.int64)),
            ("newest", np.full(count, NO_TIME)),
            ("final kept", np.zeros(count, bool)),
            ("version segment value", np.full(count, None)),
            ("confusion", Confusion.blank(count, classes)),
            ("assumed predicted", np.zeros((count, classes))),
            ("pr_auc pr_auc_variance roc_auc roc_auc_variance", np.full((count, classes), np.nan)),
            ("squared_error log_error", np.full((count, classes), np.nan)),
            ("sketch outlook", no_scores),
        ):
            columns |= dict.fromkeys(names.split(), value)
        return cls(**columns)

    @classmethod
    def concat(cls, parts: Sequence["Windows"]) -> "Windows":
        filled = [part for part in parts if len(part)] or parts[:1]
        if len(filled) == 1:
            return filled[0]
        usual = Scoring.PROBABILITY  # which blank summaries have too
        return cls(
            confusion=Confusion.concat([part.confusion for part in filled]),
            **{name: np.concatenate([getattr(part, name) for part in filled]) for name in filled[0].arrays},
            scoring=next((part.scoring for part in filled if part.scoring is not usual), usual),
        )

    def __len__(self) -> int:
        return len(self.start)

    @property
    def classes(self) -> int:
        return int(self.support.shape[1])

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        """Every column but `confusion`."""
        return {name: column for name, column in vars(self).items() if isinstance(column, np.ndarray)}

    @property
    def has_scores(self) -> bool:
        return self.scoring is not Scoring.PROBABILITY or not np.isnan(self.log_error).all()

    @property
    def lacks_labels(self) -> Bools:
        """Whether some row has no usable label."""
        return np.asarray(self.confusion.total(self.support).min(axis=1) < self.rows)

    @property
    def awaits_labels(self) -> Bools:
        """Whether some row has no label at all, not even a rejected one."""
        return np.asarray(self.confusion.total(self.support + self.rejected_labels).min(axis=1) < self.rows)

    def take(self, selection: Selection) -> "Windows":
        columns: dict[str, Any] = {name: column[selection] for name, column in vars(self).items() if name != "scoring"}
        return Windows(**columns, scoring=self.scoring)

    def replace(self, **columns: Any) -> "Windows":
        """A copy with other columns. Columns may be shared between tables, so never write into one."""
        return dataclasses.replace(self, **columns)

    def without_scores(self) -> "Windows":
        """Marks the summaries as having no scores, which makes pooling them fast."""
        return self.replace(log_error=np.full_like(self.log_error, np.nan), scoring=Scoring.PROBABILITY)

    def where(self, chosen: Bools) -> "Windows":
        return self if chosen.all() else self.take(np.flatnonzero(chosen))

    def with_rows(self) -> "Windows":
        """Without those in which no row had a score."""
        return self.where(self.rows > 0)

    def by_start(self) -> "Windows":
        return self.take(np.argsort(self.start, kind="stable"))

    def starting_between(self, start: int, end: int) -> "Windows":
        """Of summaries that are ordered by start."""
        first, stop = self.start.searchsorted((start, end)).tolist()
        return self if stop - first == len(self) else self.take(slice(first, stop))

    def by_day(self) -> Iterator[tuple[int, "Windows"]]:
        """Each UTC day since 1970 with the summaries that start on it. They must be ordered by start."""
        for day in np.unique(self.start // DAY).tolist():
            yield day, self.starting_between(day * DAY, (day + 1) * DAY)

    def of_version(self, version: str | None) -> "Windows":
        return self.where(self.version == np.array(version, object))

    def unsegmented(self) -> "Windows":
        return self.where(self.segment == np.array(None))

    def segmented(self) -> "Windows":
        return self.where(self.segment != np.array(None))

    def totals(self) -> "Windows":
        """The summaries of all versions and segments together."""
        return self.unsegmented().of_version(None)

    def indexes_by(self, *names: str) -> dict[tuple[Any, ...], Ints]:
        """Positions of the summaries that share their values in the named columns, in order of first appearance."""
        groups: dict[tuple[Any, ...], list[int]] = {}
        for index, key in enumerate(zip(*(getattr(self, name).tolist() for name in names), strict=True)):
            groups.setdefault(key, []).append(index)
        return {key: np.array(indexes) for key, indexes in groups.items()}
